connections:
  - name: store
    kind: gcs
    schema: {bucket: "gs://store"}
  - name: data
    kind: volume_claim
    schema: {volumeClaim: datasets, mountPath: /data, readOnly: true}
  - name: scratch
    kind: host_path
    schema: {hostPath: /mnt/ssd, mountPath: /scratch}
  - name: lake
    kind: gcs
    schema: {bucket: "gs://lake/raw"}
    secret: {name: lake-key, mountPath: /var/lake}
  - name: code
    kind: git
    schema: {url: "https://example.com/team/code.git", revision: main}
    secret: {name: git-login}
  - name: tracker
    kind: custom
    secret: {name: tracker, items: [TRACKER_KEY]}
    configMap: {name: tracker-settings}
    annotations: {example.com/tracked: always}
