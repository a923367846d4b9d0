# flags: -P model=/models/best
kind: component
inputs:
  - {name: seed, type: int, value: 1}
outputs:
  - {name: loss, type: float}
  - {name: model, type: path}
run:
  kind: job
  container: {image: busybox, args: "{{ params.as_args }}"}
