# The cache is pinned to a zone, and wants to be near the database, whose own node is full.
apiVersion: v1
kind: Node
metadata:
  name: a-r1
  labels: {topology.kubernetes.io/region: cn-east, topology.kubernetes.io/zone: zone-a, topology.kubernetes.io/rack: r1}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: b-r1
  labels: {topology.kubernetes.io/region: cn-east, topology.kubernetes.io/zone: zone-b, topology.kubernetes.io/rack: r1}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: b-r1-db
  labels: {topology.kubernetes.io/region: cn-east, topology.kubernetes.io/zone: zone-b, topology.kubernetes.io/rack: r1}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: b-r2
  labels: {topology.kubernetes.io/region: cn-east, topology.kubernetes.io/zone: zone-b, topology.kubernetes.io/rack: r2}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: stray
  labels: {topology.kubernetes.io/region: cn-east, topology.kubernetes.io/rack: r1}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Pod
metadata:
  name: db
  labels: {app: db}
spec:
  nodeName: b-r1-db
  containers:
  - name: main
    image: example.com/db:1
    resources:
      requests: {cpu: "8"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache}
spec:
  replicas: 1
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
      annotations:
        berth.dev/topology: cn-east.zone-b
        berth.dev/near: app=db
    spec:
      containers:
      - name: main
        image: example.com/cache:1
        resources:
          requests: {cpu: "1", memory: 1Gi}
