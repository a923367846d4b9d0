kind: component
inputs:
  - name: source
    type: git
    toInit: true
    value: {url: "https://example.com/team/model", revision: v2}
run:
  kind: job
  init:
    - file: {content: hello, filename: note.txt}
  container: {image: busybox}
