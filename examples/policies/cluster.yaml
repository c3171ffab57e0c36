apiVersion: v1
kind: Node
metadata: {name: gpu-1, labels: {nodepool: prod-gpu}}
spec: {taints: [{key: nodepool, value: prod-gpu, effect: NoSchedule}]}
status: {allocatable: {cpu: 16, memory: 64Gi, pods: 110, nvidia.com/gpu: 4}}
---
apiVersion: v1
kind: Node
metadata: {name: dev-1, labels: {nodepool: dev-cpu}}
status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
---
# On a cluster, berth webhook keeps this from GitHub's deliveries.
apiVersion: berth.dev/v1alpha1
kind: Repository
metadata: {name: acme.ranker}
spec:
  name: acme/ranker
  pushes:
  - {ref: refs/heads/develop, commit: b7e23ec29af22b0b4e41da31e868d57226121c84}
  - {ref: refs/heads/main, commit: 4f2a9c1d0be37a5568c2f9e1d4b7a0c3e6f81925}
---
apiVersion: v1
kind: Pod
metadata: {name: release, namespace: ml}
spec: {containers: [{name: ranker, image: "registry.example/acme/ranker:4f2a9c1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: preview, namespace: ml}
spec: {containers: [{name: ranker, image: "registry.example/acme/ranker:b7e23ec"}]}
