kind: component
inputs:
  - {name: fast, type: bool, is_flag: true, is_optional: true, value: true}
termination: {max_retries: 2}
run:
  kind: job
  environment: {node_selector: {disk: ssd}, service_account_name: me}
  container: {image: busybox, working_dir: /w, args: ["{{ fast }}"]}
