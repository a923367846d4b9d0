kind: component
run:
  kind: job
  container:
    image: busybox
    env:
      - {name: VERSION, value: "1.10"}
      - {name: DEVICES, value: "0,1"}
