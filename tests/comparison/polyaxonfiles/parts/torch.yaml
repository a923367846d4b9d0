kind: component
name: torch
run:
  kind: pytorchjob
  master:
    replicas: 1
    container: &node
      image: torch:2
      command: [torchrun, train.py]
  worker:
    replicas: 2
    container: *node
