services:
  proxy:
    image: registry.example/proxy:1
    ports: ["80:80"]
    networks: [front]
    configs: [{source: motd, target: /etc/motd}]
    read_only: true
    tmpfs: [/run]
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    security_opt: ["no-new-privileges:true", "apparmor=docker-default", "label=type:proxy_t"]
  api:
    image: registry.example/api:1
    networks: [front, back]
    env_file: api.env
    volumes: ["./api.env:/etc/api.env:ro", "/etc/ssl:/etc/ssl:ro"]
    depends_on:
      migrate: {condition: service_completed_successfully}
  migrate:
    image: registry.example/api:1
    networks: [back]
  db:
    image: registry.example/db:1
    user: "999"
    group_add: ["4"]
    stop_grace_period: 1m30s
    ports: ["5432:5432"]
    networks: [back]
    secrets: [{source: db_password, mode: 0440}]
    volumes: [data:/var/lib/db, /var/log/db]
  sandbox:
    image: registry.example/sandbox:1
    user: nobody
    network_mode: none
networks:
  front:
  back: {internal: true}
volumes:
  data:
secrets:
  db_password: {file: password.txt}
configs:
  motd: {content: Welcome}
