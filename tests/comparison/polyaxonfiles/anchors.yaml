kind: component
run:
  kind: job
  container: &main
    image: busybox
    env: [{name: A, value: b}]
    command: [serve]
  sidecars:
    - <<: *main
      name: helper
      command: [watch]
