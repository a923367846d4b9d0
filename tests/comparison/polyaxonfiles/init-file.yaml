kind: component
inputs:
  - {name: n, type: int, value: 2}
run:
  kind: job
  init:
    - file:
        filename: go.sh
        chmod: +x
        content: |
          echo "n is {{ n }}"
    - container: {name: own, image: busybox, command: [echo, "{{ n }}"]}
  container: {image: busybox}
