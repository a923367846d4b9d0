# flags: -q gke/big --approved false
kind: operation
pathRef: parts/trainer.yaml
queue: small
isApproved: true
