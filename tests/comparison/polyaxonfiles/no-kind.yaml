name: bare
tags: one
run: {kind: job, container: {image: busybox, command: date}}
