# flags: -P size=16 -P optimiser=adam -P run_id=ab12 -P layers=[2,4]
kind: component
inputs:
  - {name: size, type: int, validation: {ge: 8, lt: 64, multipleOf: 8}}
  - {name: optimiser, type: str, options: [adam, sgd]}
  - {name: run_id, type: str, validation: {regex: '[a-z]+\d+', minLength: 3, excludes: " "}}
  - {name: layers, type: int, isList: true, validation: {gt: 0, maxItems: 3}}
run:
  kind: job
  container: {image: busybox, args: "{{ params.as_args }}"}
