kind: operation
pathRef: parts/trainer.yaml
run:
  container: {image: "trainer:2"}
