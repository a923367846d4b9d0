# flags: -q gke/gpus
version: 1.1
kind: component
name: gpu-readiness
run:
  kind: job
  container:
    image: nvidia/cuda:12.8.1-base-ubuntu22.04
    command: ["bash", "-lc"]
    args: ["nvidia-smi"]
    resources:
      limits:
        nvidia.com/gpu: "1"
