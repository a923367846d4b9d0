kind: operation
pathRef: ./trainer.yaml
tags: [tuned]
params:
  lr: {value: 0.5, toEnv: LR}
runPatch:
  container:
    workingDir: /tuned
