# One workload for each kind of rule. Plan them onto cluster.yaml.

# A toleration is missing: this one needs a GPU, and stays Pending.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ranker}
spec:
  selector:
    matchLabels: {app: ranker}
  template:
    metadata:
      labels: {app: ranker}
    spec:
      containers:
      - name: ranker
        image: example.com/ranker:2
        resources:
          requests: {cpu: 500m, memory: 2Gi}
          limits: {cpu: "2", memory: 2Gi, nvidia.com/gpu: 1}
---
# Priority and a node selector: one gateway in each zone, on the realtime pool, even if a lesser pod has to go.
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  replicas: 3
  selector:
    matchLabels: {app: gateway}
  template:
    metadata:
      labels: {app: gateway}
    spec:
      priorityClassName: realtime
      nodeSelector: {tier: realtime}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        nodeTaintsPolicy: Honor
        labelSelector:
          matchLabels: {app: gateway}
      containers:
      - name: gateway
        image: example.com/gateway:7
        resources:
          requests: {cpu: "2", memory: 2Gi}
          limits: {cpu: "2", memory: 2Gi}
---
# Topology spread: six web servers, evenly over the zones. A lost zone still counts, as `berth survive` shows.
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
          limits: {cpu: "1", memory: 1Gi}
---
# Anti-affinity: a database that never has two members on one node.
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
          limits: {cpu: "2", memory: 6Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: db}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: db}
---
# Affinity: caches in a zone that has a member of the database.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache}
spec:
  replicas: 2
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: topology.kubernetes.io/zone
            labelSelector:
              matchLabels: {app: db}
      containers:
      - name: cache
        image: example.com/cache:8
        resources:
          requests: {cpu: 250m, memory: 2Gi}
          limits: {cpu: "1", memory: 2Gi}
---
# Node affinity and a toleration: night work for the batch pool.
apiVersion: batch/v1
kind: Job
metadata: {name: reports}
spec:
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      priorityClassName: batch
      tolerations:
      - {key: spot, operator: Exists}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: tier, operator: In, values: [batch]}
      containers:
      - name: reports
        image: example.com/reports:4
        resources:
          requests: {cpu: "1", memory: 3Gi}
          limits: {cpu: "2", memory: 3Gi}
---
# A host port, on every node.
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
      priorityClassName: system-node-critical
      tolerations:
      - {operator: Exists}
      containers:
      - name: logs
        image: example.com/logs:3
        ports:
        - {containerPort: 5140, hostPort: 5140}
        resources:
          requests: {cpu: 100m, memory: 128Mi}
          limits: {cpu: 500m, memory: 128Mi}
