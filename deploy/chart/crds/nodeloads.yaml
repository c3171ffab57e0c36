apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeloads.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names: {kind: NodeLoad, plural: nodeloads, singular: nodeload}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: CPU, type: number, jsonPath: .cpu.utilization}
    - {name: Memory, type: number, jsonPath: .memory.utilization}
    - {name: CPU pressure, type: number, jsonPath: .cpu.pressure}
    - {name: Throttling, type: number, jsonPath: .cpu.throttling}
    - {name: I/O, type: number, jsonPath: .io.saturation}
    - {name: Sampled, type: date, jsonPath: .timestamp}
    schema:
      openAPIV3Schema:
        description: The real load of the node of the same name, as shares from 0 to 1. What is not measured is left out.
        type: object
        required: [timestamp]
        properties:
          timestamp: {type: string, format: date-time}
          cpu:
            type: object
            properties:
              utilization: &share {type: number, minimum: 0, maximum: 1}
              pressure: *share
              throttling: *share
          memory:
            type: object
            properties:
              utilization: *share
              pressure: *share
          io:
            type: object
            properties:
              pressure: *share
              saturation: *share
