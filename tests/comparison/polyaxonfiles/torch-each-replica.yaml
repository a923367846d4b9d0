# flags: --presets spot
kind: operation
pathRef: parts/torch.yaml
params:
  n: 2
runPatch:
  container:
    args: ["--n={{ n }}", "{{ connections.data.mountPath }}"]
