kind: operation
pathRef: ./parts/tuned.yaml
tags: [outer]
params:
  epochs: 1
