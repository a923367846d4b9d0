kind: component
run:
  kind: job
  environment:
    nodeSelector:
      cloud.google.com/gke-tpu-accelerator: tpu-v5p-slice
      cloud.google.com/gke-tpu-topology: 2x2x2
  container:
    image: jax
    resources: {limits: {google.com/tpu: 4}}
