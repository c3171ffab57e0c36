# This kind is one of kubernetes-sigs/scheduler-plugins. Where that project has installed it, theirs will do.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.x-k8s.io
spec:
  group: scheduling.x-k8s.io
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups, singular: podgroup, shortNames: [pg, pgs]}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Min member, type: integer, jsonPath: .spec.minMember}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Running, type: integer, jsonPath: .status.running}
    schema:
      openAPIV3Schema:
        description: The pods labelled scheduling.x-k8s.io/pod-group with this name start together or not at all.
        type: object
        properties:
          spec:
            type: object
            properties:
              minMember: {type: integer, format: int32, minimum: 1, maximum: 2147483647}
              minResources:
                type: object
                additionalProperties:
                  x-kubernetes-int-or-string: true
                  minimum: 0
                  pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
              scheduleTimeoutSeconds: {type: integer, format: int32}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
