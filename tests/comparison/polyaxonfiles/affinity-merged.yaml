kind: operation
component:
  run:
    kind: job
    environment:
      securityContext: {runAsUser: 1000, runAsGroup: 1}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]
    container: {image: busybox}
runPatch:
  environment:
    securityContext: {runAsUser: 2000}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: b, operator: Exists}]}]
