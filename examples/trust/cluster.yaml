apiVersion: v1
kind: Node
metadata: {name: prod-1, labels: {berth.dev/node-group: prod-node-group}}
status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: sandbox-1, labels: {berth.dev/node-group: sandbox-node-group}}
status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
---
apiVersion: berth.dev/v1alpha1
kind: SchedulingPolicy
metadata: {name: trust}
spec: {trust: {identities: [ci@acme.example]}}
---
apiVersion: berth.dev/v1alpha1
kind: ImageTrust
metadata: {name: sha256-4ded89b3f9f03689b7032b92a091e742e1205e2a54277e52b32498d9fcdf3642}
spec:
  digest: sha256:4ded89b3f9f03689b7032b92a091e742e1205e2a54277e52b32498d9fcdf3642
  expiresAt: "2100-01-01T00:00:00Z"
  sbom: {described: 182, packages: 200}
  scan: {critical: 0, high: 0, medium: 3}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
  - {name: web, image: "registry.example/web@sha256:4ded89b3f9f03689b7032b92a091e742e1205e2a54277e52b32498d9fcdf3642"}
