kind: component
inputs:
  - {name: resume, type: str, isOptional: true}
  - {name: steps, type: int, isOptional: true}
run:
  kind: job
  container:
    image: busybox
    args: ["{{ resume }}", "steps={{ steps }}", "{{ params.steps.as_arg }}", last]
