ports: [8080]
container: {image: server}
cmd: serve --port {{ globals.ports[0] }}
environment: {labels: {tier: web}}
