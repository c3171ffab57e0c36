# One pod more than the nodes of ../cost/cluster.yaml have room for.
apiVersion: apps/v1
kind: Deployment
metadata: {name: search}
spec:
  replicas: 3
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers: [{name: search, image: search, resources: {requests: {cpu: "3", memory: 8Gi}}}]
