# What GKE itself puts in a cluster, by feature. `kinds` become CustomResourceDefinitions, with
# `spec` as the schema of their spec. `objects` are applied once those are served.
always:
  kinds:
    - group: autoscaling.x-k8s.io
      versions: [v1, v1beta1]
      kind: ProvisioningRequest
      plural: provisioningrequests
      scope: Namespaced
      spec:
        required: [podSets, provisioningClassName]
        properties:
          provisioningClassName: {type: string}
          parameters: {type: object, additionalProperties: {type: string}}
          podSets:
            type: array
            items:
              type: object
              properties:
                count: {type: integer, minimum: 1, maximum: 16384}
                podTemplateRef: {type: object, properties: {name: {type: string}}}
    - group: cloud.google.com
      versions: [v1]
      kind: ComputeClass
      plural: computeclasses
      scope: Cluster
      spec:
        x-kubernetes-preserve-unknown-fields: true
        properties:
          nodePoolAutoCreation: {type: object, properties: {enabled: {type: boolean}}}
          whenUnsatisfiable: {type: string, enum: [ScaleUpAnyway, DoNotScaleUp]}
          priorities:
            type: array
            items:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                spot: {type: boolean}
                machineType: {type: string}
                placement: {type: object, properties: {policyName: {type: string}}}
                flexStart:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {enabled: {type: boolean}}
                tpu:
                  type: object
                  properties: {type: {type: string}, count: {type: integer}, topology: {type: string}}
                gpu:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    type: {type: string}
                    count: {type: integer}
                    driverVersion: {type: string, enum: [default, latest]}
                reservations:
                  type: object
                  required: [affinity]
                  properties:
                    affinity: {type: string, enum: [Specific, AnyBestEffort, None]}
                    specific:
                      type: array
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: {type: string}
                          project: {type: string}
                          zones: {type: array, items: {type: string}}
                          reservationBlock:
                            type: object
                            properties:
                              name: {type: string}
                              reservationSubBlock: {type: object, properties: {name: {type: string}}}
  objects:
    - path: /apis/node.k8s.io/v1/runtimeclasses/gvisor
      apiVersion: node.k8s.io/v1
      kind: RuntimeClass
      handler: gvisor
      scheduling:
        nodeSelector: {sandbox.gke.io/runtime: gvisor}
        tolerations:
          - {key: sandbox.gke.io/runtime, operator: Equal, value: gvisor, effect: NoSchedule}
    # The node agent publishes the devices of these two.
    - path: /apis/resource.k8s.io/v1/deviceclasses/mrdma.google.com
      apiVersion: resource.k8s.io/v1
      kind: DeviceClass
      spec:
        selectors:
          - cel: {expression: 'device.driver == "dra.net" && device.attributes["dra.net"].rdma'}
    - path: /apis/resource.k8s.io/v1/deviceclasses/netdev.google.com
      apiVersion: resource.k8s.io/v1
      kind: DeviceClass
      spec:
        selectors:
          - cel: {expression: 'device.driver == "dra.net" && !device.attributes["dra.net"].rdma'}

multi-networking:
  kinds:
    - group: networking.gke.io
      versions: [v1]
      kind: GKENetworkParamSet
      plural: gkenetworkparamsets
      scope: Cluster
      spec:
        properties:
          vpc: {type: string}
          vpcSubnet: {type: string}
          networkAttachment: {type: string}
          deviceMode: {type: string, enum: [DPDK-VFIO, NetDevice, RDMA]}
          podIPv4Ranges:
            type: object
            properties: {rangeNames: {type: array, items: {type: string}}}
    - group: networking.gke.io
      versions: [v1]
      kind: Network
      plural: networks
      scope: Cluster
      spec:
        required: [type]
        properties:
          type: {type: string, enum: [L2, L3, Device]}
          parametersRef:
            type: object
            required: [group, kind, name]
            properties: {group: {type: string}, kind: {type: string}, name: {type: string}}
  objects:
    - path: /apis/networking.gke.io/v1/gkenetworkparamsets/default
      apiVersion: networking.gke.io/v1
      kind: GKENetworkParamSet
      spec: {vpc: default, vpcSubnet: default}
    - path: /apis/networking.gke.io/v1/networks/default
      apiVersion: networking.gke.io/v1
      kind: Network
      spec:
        type: L3
        parametersRef: {group: networking.gke.io, kind: GKENetworkParamSet, name: default}

highScaleCheckpointingConfig:
  kinds:
    - group: checkpointing.gke.io
      versions: [v1]
      kind: CheckpointConfiguration
      plural: checkpointconfigurations
      scope: Cluster
      spec:
        required: [cloudStorageBucketName]
        properties:
          cloudStorageBucketName: {type: string}
          inMemoryVolumeSize: {type: string}
          csiEphemeralLimit: {type: string}
          enableExternalJaxProcessIds: {type: boolean}
          gcsFuseMountOptions: {type: array, items: {type: string}}
          nodeSelector: {type: object, additionalProperties: {type: string}}
          tolerations:
            type: array
            items: {type: object, x-kubernetes-preserve-unknown-fields: true}

rayOperatorConfig:
  kinds:
    - group: ray.io
      versions: [v1]
      kind: RayCluster
      plural: rayclusters
      scope: Namespaced
      spec:
        x-kubernetes-preserve-unknown-fields: true
