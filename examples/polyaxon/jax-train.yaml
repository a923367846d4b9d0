# Names no hardware, so the queue's preset decides where it runs:
# slipway run -f jax-train.yaml -u-from ../jax-train -q QUEUE
kind: component
name: jax-train
inputs:
  - name: image
    type: image
    description: Any image that has JAX
    value: us-docker.pkg.dev/cloud-tpu-images/jax-ai-image/tpu:latest
termination:
  maxRetries: 1
run:
  kind: job
  container:
    image: "{{ image }}"
    workingDir: "{{ globals.run_artifacts_path }}/uploads"
    command: [python, train.py]
