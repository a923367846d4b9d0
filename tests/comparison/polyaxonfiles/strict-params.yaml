# flags: --strict-params -P lr=0.2
kind: operation
pathRef: parts/trainer.yaml
params:
  note: {value: fine, contextOnly: true}
