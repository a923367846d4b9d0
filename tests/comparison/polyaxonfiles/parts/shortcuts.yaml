env: {MODE: short, EXTRA: more}
resources: {gpu: 1}
