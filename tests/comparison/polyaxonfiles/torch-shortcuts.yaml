# flags: -f parts/shortcuts.yaml
kind: operation
pathRef: parts/torch.yaml
