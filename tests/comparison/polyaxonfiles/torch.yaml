kind: operation
pathRef: parts/torch.yaml
runPatch:
  nProcPerNode: 2
  worker: {replicas: 3}
