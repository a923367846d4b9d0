kind: operation
pathRef: parts/trainer.yaml
description: null
termination: {timeout: null}
runPatch:
  environment: {nodeSelector: null}
  container: {image: null}
