# flags: -P 'config={"z":1,"a":{"on":true}}'
kind: component
inputs:
  - {name: config, type: dict}
run:
  kind: job
  container:
    image: busybox
    args: ["{{ config }}", "{{ params.config.as_str }}", "{{ config.a.on }}", "{{ config['z'] }}"]
