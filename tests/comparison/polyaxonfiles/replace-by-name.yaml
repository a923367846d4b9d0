# flags: --presets replace
kind: operation
pathRef: parts/trainer.yaml
