# flags: --presets post-merge
kind: operation
pathRef: parts/trainer.yaml
