# Four nodes that look alike by their requests, and are not.
apiVersion: v1
kind: Node
metadata:
  name: busy
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: calm
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: overloaded
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: stalling
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: berth.dev/v1alpha1
kind: NodeLoad
metadata: {name: busy}
timestamp: "2026-01-31T09:00:00Z"
cpu: {utilization: 0.55}
memory: {utilization: 0.3}
---
apiVersion: berth.dev/v1alpha1
kind: NodeLoad
metadata: {name: calm}
timestamp: "2026-01-31T09:00:00Z"
cpu: {utilization: 0.2}
memory: {utilization: 0.3}
---
apiVersion: berth.dev/v1alpha1
kind: NodeLoad
metadata: {name: overloaded}
timestamp: "2026-01-31T09:00:00Z"
cpu: {utilization: 0.85}
memory: {utilization: 0.3}
---
apiVersion: berth.dev/v1alpha1
kind: NodeLoad
metadata: {name: stalling}
timestamp: "2026-01-31T09:00:00Z"
cpu: {utilization: 0.2, pressure: 0.3, throttling: 0}
memory: {utilization: 0.3}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: main
        image: example.com/web:1
        resources:
          requests: {cpu: "1", memory: 1Gi}
