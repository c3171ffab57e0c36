# Four small nodes, a DaemonSet, and a service that must span two zones and asks for more than it uses.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: a1, labels: {berth.dev/node-pool: small, topology.kubernetes.io/zone: a}}
  status:
    allocatable: {cpu: "5", memory: 16Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata: {name: a2, labels: {berth.dev/node-pool: small, topology.kubernetes.io/zone: a}}
  status:
    allocatable: {cpu: "5", memory: 16Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata: {name: b1, labels: {berth.dev/node-pool: small, topology.kubernetes.io/zone: b}}
  status:
    allocatable: {cpu: "5", memory: 16Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata: {name: b2, labels: {berth.dev/node-pool: small, topology.kubernetes.io/zone: b}}
  status:
    allocatable: {cpu: "5", memory: 16Gi, pods: "110"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs}
spec:
  selector:
    matchLabels: {app: logs}
  template:
    metadata:
      labels: {app: logs}
    spec:
      containers:
      - name: logs
        image: example.com/logs:1
        resources:
          requests: {cpu: 500m, memory: 256Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 8
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        minDomains: 2
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels: {app: web}
      containers:
      - name: web
        image: example.com/web:1
        resources:
          requests: {cpu: "2", memory: 4Gi}
