# flags: --presets spot,approval
kind: operation
pathRef: parts/trainer.yaml
presets: [replaced-by-the-flag]
