version: "3.9"
name: shop
x-defaults: &defaults
  image: registry.example/base:1
  restart: no
  environment: {DEBUG: no, VERSION: 1.5, MODE: 0755, EMPTY: "", WHEN: "2026-01-01", AT: "12:30"}
services:
  api_server:
    image: registry.example/api:${TAG:-latest}
    <<: *defaults
    entrypoint: /bin/sh -c
    command: ['echo $$(date) $$$$ "$${HOME}"']
    user: "1000:1000"
    working_dir: /srv
    read_only: true
    cap_drop: [ALL]
    hostname: api
    platform: linux/amd64
    ports: ["8080:80", "127.0.0.1:9000-9001:9000-9001/udp", "7000", {target: 443, published: "443", mode: host}]
    expose: [6060, 80]
    volumes: [data:/data]
    depends_on: [db]
    labels: [io.containerd.scheduler/priority=high, io.containerd.scheduler/topology=zone]
    annotations:
      io.kubernetes.cri-o.scheduler/affinity: zone=us-west-1
      io.kubernetes.cri-o.scheduler/taints: spot=yes:NoSchedule
    deploy:
      replicas: ${REPLICAS-2}
      update_config: {order: start-first, delay: 5s}
      resources:
        limits: {cpus: 2, memory: 1.5g, pids: 100}
        reservations: {memory: 512M}
      placement:
        constraints: [node.role != manager, node.platform.arch == x86_64, engine.labels.storage != nfs]
        preferences: [{spread: node.labels.rack}]
        max_replicas_per_node: 3
  db:
    <<: *defaults
    network_mode: host
    mem_limit: 2gb
    deploy:
      placement: {max_replicas_per_node: 1, constraints: [node.hostname == Worker-1]}
  2fa:
    image: registry.example/codes:1
    command: |
      serve --greeting 'hello there'
        --port=80
    environment:
    - NOTE=a=b
    - "TEXT=one\ntwo: é"
    deploy: {mode: global}
  migrate:
    image: registry.example/api:1
    deploy:
      mode: replicated-job
      resources:
        reservations:
          generic_resources: [{discrete_resource_spec: {kind: fpga, value: 1}}]
          devices: [{driver: nvidia, capabilities: [gpu], device_ids: ["0", "3"]}]
  debug:
    image: registry.example/tools:1
    profiles: [debug]
volumes:
  data: {}
