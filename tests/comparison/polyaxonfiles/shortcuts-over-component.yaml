# flags: -f parts/shortcuts.yaml
pathRef: parts/trainer.yaml
cmd: python other.py
runPatch:
  container: {workingDir: /last}
