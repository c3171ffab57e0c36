# batch has borrowed the whole node, and now shop needs its share.
apiVersion: v1
kind: Node
metadata:
  name: n1
status:
  allocatable: {cpu: "6", memory: 32Gi, pods: "110"}
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: quota
  namespace: shop
  labels: {berth.dev/tier: gold}
spec:
  min: {cpu: "4"}
  max: {cpu: "6"}
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: quota
  namespace: batch
  labels: {berth.dev/tier: silver}
spec:
  min: {cpu: "2"}
  max: {cpu: "6"}
---
apiVersion: v1
kind: Pod
metadata: {name: etl-0, namespace: batch}
spec:
  nodeName: n1
  containers:
  - name: main
    image: example.com/etl:1
    resources:
      requests: {cpu: "2"}
---
apiVersion: v1
kind: Pod
metadata: {name: etl-1, namespace: batch}
spec:
  nodeName: n1
  containers:
  - name: main
    image: example.com/etl:1
    resources:
      requests: {cpu: "2"}
---
apiVersion: v1
kind: Pod
metadata: {name: etl-2, namespace: batch}
spec:
  nodeName: n1
  containers:
  - name: main
    image: example.com/etl:1
    resources:
      requests: {cpu: "2"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 3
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
          requests: {cpu: "2", memory: 1Gi}
