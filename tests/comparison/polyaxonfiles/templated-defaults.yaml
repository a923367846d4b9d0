kind: component
inputs:
  - {name: model, type: str, value: bert}
  - {name: folder, type: str, value: "{{ globals.run_outputs_path }}/{{ model }}"}
run:
  kind: job
  container: {image: busybox, args: ["--to={{ folder }}"]}
