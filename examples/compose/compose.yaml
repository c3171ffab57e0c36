services:
  proxy:
    image: registry.example/proxy:1.27
    ports:
    - {target: 80, published: 80, mode: host}
    deploy:
      mode: global
      placement:
        constraints: [node.role == worker]
  web:
    image: registry.example/web:${TAG:-1.4}
    ports: ["8080:80"]
    healthcheck: {test: [CMD, /healthy]}
    deploy:
      replicas: 4
      resources:
        reservations: {cpus: "0.5", memory: 512m}
      placement:
        max_replicas_per_node: 2
        preferences: [{spread: node.labels.zone}]
        dtcl: free.cpu >= 4
  trainer:
    image: registry.example/trainer:2
    annotations:
      io.kubernetes.cri-o.scheduler/affinity: zone=us-west-1
    deploy:
      resources:
        reservations:
          devices: [{capabilities: [gpu], count: 2}]
