pathRef: parts/trainer.yaml
patchStrategy: pre_merge
cmd: never runs
env: {MODE: loses, EXTRA: stays}
