# Three GPUs, and four pods that each ask for 60% of one.
apiVersion: v1
kind: Node
metadata:
  name: l4-1
  labels: {kubernetes.io/hostname: l4-1, nvidia.com/gpu.product: NVIDIA-L4, nvidia.com/gpu.memory: "23034"}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "2"}
---
apiVersion: v1
kind: Node
metadata:
  name: l4-2
  labels: {kubernetes.io/hostname: l4-2, nvidia.com/gpu.product: NVIDIA-L4, nvidia.com/gpu.memory: "23034"}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "1"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: embed}
spec:
  replicas: 4
  selector:
    matchLabels: {app: embed}
  template:
    metadata:
      labels: {app: embed}
      annotations: {gpu-fraction: "0.6"}
    spec:
      containers:
      - name: main
        image: example.com/embed:1
        resources:
          requests: {cpu: "1"}
