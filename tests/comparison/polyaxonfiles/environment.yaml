kind: component
run:
  kind: job
  environment:
    annotations: {example.com/owner: me}
    imagePullSecrets: [registry]
    hostNetwork: true
    hostPID: true
    dnsPolicy: Default
    priorityClassName: high
    schedulerName: default-scheduler
    restartPolicy: Never
    securityContext: {runAsUser: 1000}
    hostAliases: [{ip: 10.0.0.1, hostnames: [db]}]
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions: [{key: zone, operator: In, values: [a]}]
  container: {image: busybox}
