kind: operation
params:
  n: 4
  sizes: [1, 2]
  config: {depth: 2}
component:
  inputs:
    - {name: n, type: int}
    - {name: sizes, type: list}
    - {name: config, type: dict}
  run:
    kind: job
    container: {image: busybox, args: "{{ params.as_args }}"}
