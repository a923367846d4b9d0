# flags: -P gpus=2 -P hours=2
kind: component
inputs:
  - {name: gpus, type: int}
  - {name: hours, type: int}
  - {name: team, type: str, value: vision}
queue: "{{ team }}"
termination: {timeout: "{{ hours * 3600 }}"}
run:
  kind: job
  environment:
    labels: {"{{ team }}": member}
  container:
    image: busybox
    env:
      - {name: GPUS, value: "{{ gpus }}"}
    resources:
      limits: {nvidia.com/gpu: "{{ gpus }}"}
