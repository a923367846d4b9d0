# flags: -P sizes=[1,2,3] -P 'names=["a","b"]' -P 'mixed=[1,"x",null]'
kind: component
inputs:
  - {name: sizes, type: int, isList: true}
  - {name: names, type: str, isList: true}
  - {name: mixed, type: list}
  - {name: rates, type: "List[float]", value: [1, 0.5]}
run:
  kind: job
  container:
    image: busybox
    command: ["{{ sizes }}", "{{ names }}", "{{ mixed }}", "{{ rates }}"]
    args: "{{ params.as_args }}"
