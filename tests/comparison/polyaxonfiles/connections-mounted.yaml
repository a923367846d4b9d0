kind: component
run:
  kind: job
  connections: [data, scratch]
  container:
    image: busybox
    args: ["{{ connections.data.mountPath }}", "{{ connections['scratch'].hostPath }}"]
