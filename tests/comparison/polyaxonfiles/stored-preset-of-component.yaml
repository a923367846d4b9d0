kind: component
presets: [spot]
run: {kind: job, container: {image: busybox}}
