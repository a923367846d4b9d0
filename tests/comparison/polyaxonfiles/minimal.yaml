kind: component
run: {kind: job, container: {image: busybox}}
