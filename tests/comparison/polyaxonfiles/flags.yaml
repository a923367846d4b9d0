# flags: -P verbose=true
kind: component
inputs:
  - {name: verbose, type: bool, isFlag: true, value: false}
  - {name: dry_run, type: bool, isFlag: true, value: false}
run:
  kind: job
  container:
    image: busybox
    args: ["{{ verbose }}", "{{ dry_run }}", "{{ params.verbose.value }}"]
