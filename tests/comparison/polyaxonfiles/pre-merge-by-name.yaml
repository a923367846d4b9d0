# flags: --presets pre-merge
kind: operation
pathRef: parts/trainer.yaml
