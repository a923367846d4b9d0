# flags: -P epochs=10
kind: operation
name: longer
pathRef: parts/trainer.yaml
params:
  lr: {value: 0.1}
