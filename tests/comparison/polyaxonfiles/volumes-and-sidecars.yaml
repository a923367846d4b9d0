kind: component
run:
  kind: job
  volumes:
    - {name: shared, emptyDir: {medium: Memory}}
  sidecars:
    - name: watcher
      image: busybox
      command: [tail, -F, "{{ globals.run_outputs_path }}/log"]
      volumeMounts: [{name: shared, mountPath: /shared}]
  container:
    image: busybox
    volumeMounts: [{name: shared, mountPath: /shared}]
    envFrom: [{secretRef: {name: keys}}]
    env:
      - name: KEY
        valueFrom: {secretKeyRef: {name: keys, key: one}}
