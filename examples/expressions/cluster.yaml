# The expressions need no configuration. One node is not for production, and one is too busy.
apiVersion: v1
kind: Node
metadata:
  name: dev-1
  labels: {env: dev, topology.kubernetes.io/rack: r1}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: prod-1
  labels: {env: production, topology.kubernetes.io/rack: r1}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: prod-2
  labels: {env: production, topology.kubernetes.io/rack: r2}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: prod-3
  labels: {env: production, topology.kubernetes.io/rack: r3, disk: ssd}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: berth.dev/v1alpha1
kind: NodeLoad
metadata: {name: prod-1}
timestamp: "2026-01-31T09:00:00Z"
cpu: {utilization: 0.9}
memory: {utilization: 0.3}
---
apiVersion: berth.dev/v1alpha1
kind: NodeLoad
metadata: {name: prod-2}
timestamp: "2026-01-31T09:00:00Z"
cpu: {utilization: 0.4}
memory: {utilization: 0.3}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 1
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
      annotations:
        berth.dev/require: env in ['production'] && cpu.utilization < 0.75 && pods(rack, 'app=api') == 0
        berth.dev/prefer: disk == 'ssd'
    spec:
      containers:
      - name: main
        image: example.com/api:1
        resources:
          requests: {cpu: "1", memory: 1Gi}
