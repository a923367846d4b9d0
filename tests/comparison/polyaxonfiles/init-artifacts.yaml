kind: component
run:
  kind: job
  init:
    - connection: data
      artifacts: {files: [a.csv, [b.csv, c.csv]], dirs: [images]}
    - connection: lake
      paths: [tables]
      path: /tables
  container: {image: busybox}
