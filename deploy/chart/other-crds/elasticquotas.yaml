# This kind is one of kubernetes-sigs/scheduler-plugins. Where that project has installed it, theirs will do.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: elasticquotas.scheduling.x-k8s.io
spec:
  group: scheduling.x-k8s.io
  scope: Namespaced
  names: {kind: ElasticQuota, plural: elasticquotas, singular: elasticquota, shortNames: [eq, eqs]}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Min, type: string, jsonPath: .spec.min}
    - {name: Max, type: string, jsonPath: .spec.max}
    schema:
      openAPIV3Schema:
        description: What the namespace is guaranteed, and the most that it may borrow up to.
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations:
            # Before Kubernetes 1.34, a rule over all of its resources is estimated to cost too much. For the others, berth lowers min to max.
            - message: min must not be above max
              rule: >-
                !has(self.min) || !has(self.max) || ['cpu', 'memory', 'ephemeral-storage', 'amd.com/gpu', 'nvidia.com/gpu'].all(name,
                !(name in self.min) || !(name in self.max) ||
                !quantity(string(self.min[name])).isGreaterThan(quantity(string(self.max[name]))))
            properties:
              min: &resources
                type: object
                maxProperties: 64
                additionalProperties:
                  x-kubernetes-int-or-string: true
                  maxLength: 64
                  minimum: 0
                  pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
              max: *resources
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
