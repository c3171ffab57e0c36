# As the Topology-aware Scheduling working group defines it. Where another exporter has installed it, theirs will do.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: noderesourcetopologies.topology.node.k8s.io
  annotations: {api-approved.kubernetes.io: "https://github.com/kubernetes/enhancements/pull/1870"}
spec:
  group: topology.node.k8s.io
  scope: Cluster
  names: {kind: NodeResourceTopology, plural: noderesourcetopologies, singular: noderesourcetopology, shortNames: [node-res-topo]}
  versions:
  - name: v1alpha2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: The zones of the node of the same name, and what is free in each.
        type: object
        required: [zones]
        properties:
          topologyPolicies: {type: array, items: &text {type: string}}
          attributes: &attributes
            type: array
            items: {type: object, required: [name, value], properties: {name: *text, value: *text}}
          zones:
            type: array
            items:
              type: object
              required: [name, type]
              properties:
                name: *text
                type: *text
                parent: *text
                attributes: *attributes
                costs:
                  type: array
                  items: {type: object, required: [name, value], properties: {name: *text, value: {type: integer}}}
                resources:
                  type: array
                  items:
                    type: object
                    required: [name, capacity, allocatable, available]
                    properties:
                      name: *text
                      capacity: &quantity {x-kubernetes-int-or-string: true}
                      allocatable: *quantity
                      available: *quantity
