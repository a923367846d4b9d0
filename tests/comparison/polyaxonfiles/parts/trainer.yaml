kind: component
name: trainer
description: Trains a model
tags: [team, train]
inputs:
  - {name: lr, type: float, value: 0.01}
  - {name: epochs, type: int, value: 3}
termination: {maxRetries: 1, timeout: 600}
run:
  kind: job
  environment:
    labels: {team: vision, stage: dev}
    nodeSelector: {disk: ssd}
    tolerations:
      - {key: team, operator: Equal, value: vision, effect: NoSchedule}
  container:
    image: trainer:1
    command: [python, train.py]
    args: ["--lr={{ lr }}", "--epochs={{ epochs }}"]
    env:
      - {name: MODE, value: base}
    resources:
      requests: {cpu: 2, memory: 4Gi}
