# flags: -P from=gs://bucket/in -P to=s3://bucket/out -P docs=https://example.com/a
kind: component
inputs:
  - {name: from, type: gcs}
  - {name: to, type: s3}
  - {name: docs, type: uri}
run:
  kind: job
  container: {image: busybox, args: ["{{ params.from.value }}", "{{ to }}", "{{ docs }}"]}
