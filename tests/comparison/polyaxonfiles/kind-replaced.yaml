kind: operation
component:
  run: {kind: job, container: {image: old, args: [gone]}}
run: {kind: service, ports: [80], container: {image: new}}
