# flags: -P a=yes -P b=t -P c=0 -P d=False
kind: component
inputs:
  - {name: a, type: bool}
  - {name: b, type: bool}
  - {name: c, type: bool}
  - {name: d, type: bool}
run:
  kind: job
  container:
    image: busybox
    args: ["{{ a }}", "{{ params.b.as_str }}", "{{ params.c.as_arg }}", "d={{ d }}"]
