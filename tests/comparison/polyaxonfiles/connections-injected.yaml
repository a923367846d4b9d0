kind: component
inputs:
  - {name: source, type: str, value: lake}
run:
  kind: job
  connections: ["{{ source }}", tracker]
  container: {image: busybox, args: ["{{ connections[source].bucket }}"]}
