apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedulingpolicies.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names: {kind: SchedulingPolicy, plural: schedulingpolicies, singular: schedulingpolicy}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Where the code of each repository runs, and how far images are trusted.
        type: object
        properties:
          spec:
            type: object
            properties:
              policies:
                description: What each named policy adds to a pod. The fields are those of a pod's spec.
                type: array
                items:
                  type: object
                  required: [name]
                  properties:
                    name: &text {type: string}
                    nodeSelector: &pairs {type: object, additionalProperties: *text}
                    affinity: &open {type: object, x-kubernetes-preserve-unknown-fields: true}
                    tolerations: {type: array, items: *open}
                    topologySpreadConstraints: {type: array, items: *open}
                    priorityClassName: *text
                    schedulerName: *text
                    require: {type: string, description: DTCL that a node must meet.}
                    prefer: {type: string, description: DTCL that scores a node.}
                    exclusive: {type: boolean, description: "No other pod may have its nodes, its tolerations or its class."}
              bindings:
                description: The first that matches a pod counts.
                type: array
                items:
                  type: object
                  required: [repository, environment, images, namespaces]
                  properties:
                    repository: {type: string, description: As owner/name.}
                    branch: *text
                    tag: *text
                    policy: *text
                    policies: &texts {type: array, items: *text}
                    environment: *text
                    images: *texts
                    otherImages: *texts
                    namespaces: *texts
                    private: &flag {type: boolean}
                    requireGradedTag: *flag
              annotations:
                description: The scheduling annotations that namespaces may use.
                type: array
                items:
                  type: object
                  required: [namespaces, allow]
                  properties:
                    namespaces: *texts
                    allow: {type: array, items: {type: string, enum: [affinity, taints, priority, topology]}}
              priorities: *pairs
              exemptNamespaces: *texts
              trust:
                type: object
                properties:
                  nodeLabel: *text
                  roots: {type: string, description: The root CAs in PEM.}
                  identities: *texts
                  spill: *flag
                  tiers:
                    description: The most trusted first. The last requires nothing.
                    type: array
                    items:
                      type: object
                      required: [nodeGroup]
                      properties:
                        nodeGroup: *text
                        require:
                          type: array
                          items: {type: string, enum: [HasValidSBOM, CVESeverityBelowHigh, SignedByTrustedCA]}
                        minCoverage: {type: number, minimum: 1, maximum: 100}
                        maxChainDepth: &depth {type: integer, minimum: 1}
                  strict:
                    type: object
                    properties:
                      enabled: *flag
                      minCoverage: {type: number, minimum: 0, maximum: 100}
                      maxLowFindings: {type: integer, minimum: 0}
                      maxChainDepth: *depth
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: repositories.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names: {kind: Repository, plural: repositories, singular: repository}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Repository, type: string, jsonPath: .spec.name}
    - {name: Last ref, type: string, jsonPath: ".spec.pushes[0].ref"}
    - {name: Pushed, type: date, jsonPath: ".spec.pushes[0].at"}
    schema:
      openAPIV3Schema:
        description: The pushes that GitHub has told of, the newest first.
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [name]
            properties:
              name: {type: string, description: As owner/name.}
              private: {type: boolean}
              pushes:
                type: array
                items:
                  type: object
                  required: [ref, commit]
                  properties:
                    ref: {type: string, pattern: ^refs/}
                    commit: {type: string, pattern: "^([0-9a-f]{40}|[0-9a-f]{64})$"}
                    at: {type: string, format: date-time}
                    deleted: {type: boolean}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: imagetrusts.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names: {kind: ImageTrust, plural: imagetrusts, singular: imagetrust}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Image, type: string, jsonPath: .spec.image}
    - {name: Critical, type: integer, jsonPath: .spec.scan.critical}
    - {name: High, type: integer, jsonPath: .spec.scan.high}
    - {name: Expires, type: string, jsonPath: .spec.expiresAt}
    schema:
      openAPIV3Schema:
        description: The evidence about one image digest, as berth trust prints it.
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [digest, expiresAt]
            properties:
              image: {type: string}
              digest: {type: string, pattern: "^sha256:[0-9a-f]{64}$"}
              expiresAt: {type: string, format: date-time}
              sbom:
                type: object
                properties:
                  described: &count {type: integer, minimum: 0}
                  packages: *count
              scan:
                type: object
                required: [critical, high]
                properties: {critical: *count, high: *count, medium: *count, low: *count, negligible: *count, unknown: *count}
              signature:
                type: object
                required: [payload, value]
                properties:
                  payloadType: {type: string}
                  payload: {type: string, format: byte}
                  value: {type: string, format: byte}
                  certificates: {type: string, description: "In PEM, the signer's first."}
