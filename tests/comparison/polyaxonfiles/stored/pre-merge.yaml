patchStrategy: pre_merge
tags: [train, patched]
termination: {maxRetries: 5, ttl: 60}
runPatch:
  environment:
    serviceAccountName: patched
    labels: {stage: prod, cost: shared}
    tolerations:
      - {key: spot, operator: Exists}
  container:
    image: trainer:2
    args: ["--epochs={{ epochs }}", --resume]
    env:
      - {name: MODE, value: patched}
    resources:
      requests: {cpu: 4}
      limits: {nvidia.com/gpu: 1}
