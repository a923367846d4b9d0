# flags: --presets isnull
kind: operation
pathRef: parts/trainer.yaml
