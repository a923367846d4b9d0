container: {image: busybox}
cmd: [echo one, echo two]
env: {MODE: plain}
resources: {cpu: 1..2, memory: 1Gi, gpu: 1}
connections: [data]
