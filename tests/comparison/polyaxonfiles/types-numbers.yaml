# flags: -P n=3.0 -P rate=3 -P small=1e-5 -P tiny=2.5e-7 -P score=0.25
kind: component
inputs:
  - {name: n, type: int}
  - {name: rate, type: float}
  - {name: small, type: float}
  - {name: tiny, type: float}
  - {name: score, type: metric}
run:
  kind: job
  container:
    image: busybox
    command: ["{{ n }}", "{{ rate }}", "{{ small }}", "{{ tiny }}"]
    args: "{{ params.as_args }}"
