# flags: -P lr=0.7
kind: operation
pathRef: parts/trainer.yaml
params:
  lr: {value: 0.5, toEnv: LR}
