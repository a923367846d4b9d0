# flags: -f stored/isnull.yaml
kind: operation
pathRef: parts/trainer.yaml
tags: [own]
runPatch:
  environment:
    labels: {stage: test, own: label}
  container:
    image: trainer:own
    args: [--own]
