kind: component
inputs:
  - {name: revision, type: str, value: v1}
run:
  kind: job
  init:
    - git: {url: "https://example.com/a/b.git", revision: "{{ revision }}", flags: ["--depth 1"]}
    - connection: code
      path: /src
  container: {image: busybox, args: ["{{ init.code.url }}"]}
