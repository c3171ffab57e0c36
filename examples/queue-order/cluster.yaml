# Room for three of four pods, which arrive in the reverse of their order.
apiVersion: v1
kind: Node
metadata:
  name: n1
status:
  allocatable: {cpu: "3", memory: 32Gi, pods: "110"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports}
spec:
  replicas: 1
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      containers:
      - name: main
        image: example.com/reports:1
        resources:
          requests: {cpu: "1", memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search}
spec:
  replicas: 1
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search, business: search}
    spec:
      containers:
      - name: main
        image: example.com/search:1
        resources:
          requests: {cpu: "1", memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: payments}
spec:
  replicas: 1
  selector:
    matchLabels: {app: payments}
  template:
    metadata:
      labels: {app: payments, business: payments}
    spec:
      containers:
      - name: main
        image: example.com/payments:1
        resources:
          requests: {cpu: "1", memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: quotes}
spec:
  replicas: 1
  selector:
    matchLabels: {app: quotes}
  template:
    metadata:
      labels: {app: quotes}
    spec:
      containers:
      - name: main
        image: example.com/quotes:1
        resources:
          limits: {cpu: "1", memory: 1Gi}
