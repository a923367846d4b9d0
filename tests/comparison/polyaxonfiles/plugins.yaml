kind: component
cache: {disable: true}
plugins: {shm: true, auth: false, collectLogs: false}
termination: {ttl: 3600}
run: {kind: job, container: {image: busybox}}
