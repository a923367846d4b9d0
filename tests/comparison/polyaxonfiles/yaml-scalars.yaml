kind: component
inputs:
  - {name: a, type: bool, value: yes}
  - {name: b, type: int, value: 1_000}
  - {name: c, type: int, value: 0x10}
  - {name: d, type: int, value: 010}
  - {name: e, type: float, value: 1e-4}
  - {name: f, type: float, value: 1.5e+3}
  - {name: g, type: bool, value: Off}
run:
  kind: job
  container: {image: busybox, args: "{{ params.as_args }}"}
