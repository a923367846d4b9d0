kind: component
run:
  kind: job
  container: {image: busybox, args: [--version, 3.10]}
