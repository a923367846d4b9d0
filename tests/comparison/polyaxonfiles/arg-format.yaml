kind: component
inputs:
  - {name: batch_size, type: int, value: 8, argFormat: "--batch-size {{ batch_size }}"}
  - {name: skip, type: int, isOptional: true, argFormat: "-s{{ skip }}"}
run:
  kind: job
  container: {image: busybox, args: "{{ params.as_args }}"}
