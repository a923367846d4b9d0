# flags: -P word=hello
kind: component
inputs:
  - {name: word}
  - {name: anything, type: any, value: [1, two]}
run:
  kind: job
  container: {image: busybox, args: ["{{ word }}", "{{ anything }}"]}
