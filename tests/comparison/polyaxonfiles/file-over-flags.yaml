# flags: -f parts/params-and-queue.yaml -q flagged -P epochs=2 --approved true
kind: operation
pathRef: parts/trainer.yaml
