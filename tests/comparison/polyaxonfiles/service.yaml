kind: component
run:
  kind: service
  ports: [6006, 9000]
  replicas: 2
  container:
    image: board
    args: ["--port={{ globals.ports[0] }}", "--prefix={{ globals.base_url }}", "{{ globals.base_urls[1] }}"]
