# flags: -P batch=64
kind: component
inputs:
  - {name: batch, type: int, toEnv: BATCH}
  - {name: label, type: str, value: first try, toEnv: LABEL}
  - {name: shape, type: int, isList: true, value: [2, 3], toEnv: SHAPE}
  - {name: mixed, type: bool, value: true, toEnv: MIXED}
run:
  kind: job
  container:
    image: busybox
    env: [{name: LABEL, value: beaten}, {name: KEPT, value: here}]
