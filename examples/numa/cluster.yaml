apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status: {allocatable: {cpu: 32, memory: 128Gi, pods: 110, nvidia.com/gpu: 4}}
---
apiVersion: topology.node.k8s.io/v1alpha2
kind: NodeResourceTopology
metadata: {name: gpu-1}
attributes: [{name: topologyManagerPolicy, value: single-numa-node}]
zones:
- name: node-0
  type: Node
  resources:
  - {name: cpu, capacity: 16, allocatable: 16, available: 12}
  - {name: nvidia.com/gpu, capacity: 2, allocatable: 2, available: 0}
- name: node-1
  type: Node
  resources:
  - {name: cpu, capacity: 16, allocatable: 16, available: 4}
  - {name: nvidia.com/gpu, capacity: 2, allocatable: 2, available: 2}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-2}
status: {allocatable: {cpu: 32, memory: 128Gi, pods: 110, nvidia.com/gpu: 4}}
---
apiVersion: topology.node.k8s.io/v1alpha2
kind: NodeResourceTopology
metadata: {name: gpu-2}
attributes: [{name: topologyManagerPolicy, value: single-numa-node}]
zones:
- name: node-0
  type: Node
  resources:
  - {name: cpu, capacity: 16, allocatable: 16, available: 2}
  - {name: nvidia.com/gpu, capacity: 2, allocatable: 2, available: 1}
- name: node-1
  type: Node
  resources:
  - {name: cpu, capacity: 16, allocatable: 16, available: 10}
  - {name: nvidia.com/gpu, capacity: 2, allocatable: 2, available: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: trainer}
spec:
  containers:
  - {name: main, image: registry.example/trainer:1, resources: {limits: {cpu: 8, memory: 16Gi, nvidia.com/gpu: 1}}}
