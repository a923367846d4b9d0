# flags: -P version=1.10 -P 'note=a b: [c]' -P sum=x=y -P where=/a/b -P image=repo/name:2
kind: component
inputs:
  - {name: version, type: str}
  - {name: note, type: str}
  - {name: sum, type: str}
  - {name: where, type: path}
  - {name: image, type: image}
run:
  kind: job
  container:
    image: "{{ image }}"
    args: ["{{ version }}", "{{ note }}", "{{ sum }}", "{{ where }}"]
