# flags: -P late=last
kind: operation
params:
  zone: {value: west, contextOnly: true}
  area: {value: north, toEnv: AREA}
component:
  run:
    kind: job
    container: {image: busybox, command: ["{{ zone }}"], args: "{{ params.as_args }}"}
