runPatch:
  environment:
    serviceAccountName: trainers
    nodeSelector: {cloud.google.com/gke-spot: "true"}
  connections: [data]
