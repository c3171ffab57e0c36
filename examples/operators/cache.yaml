apiVersion: example.com/v1
kind: Cache
metadata: {name: sessions}
spec:
  size: 3
  resources:
    requests: {cpu: "8", memory: 64Gi}
