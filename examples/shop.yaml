# Six web servers, spread evenly over the zones.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 6
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels: {app: web}
      containers:
      - name: web
        image: example.com/web:12
        resources:
          requests: {cpu: 500m, memory: 1Gi}
---
# A database that never has two members on one node.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  serviceName: db
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels: {app: db}
      containers:
      - name: db
        image: example.com/db:16
        resources:
          requests: {cpu: "1", memory: 6Gi}
---
# This one stays Pending: it needs a GPU, and does not tolerate the GPU node's taint.
apiVersion: batch/v1
kind: Job
metadata: {name: trainer}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: trainer
        image: example.com/trainer:2
        resources:
          limits: {cpu: "3", memory: 8Gi, nvidia.com/gpu: 1}
