# The part of an Alertmanager configuration that sends NodeNotReady to berth. See docs/healing.md.
# alertmanager-patch.yaml gives its pods the two files that are named here.
route:
  receiver: people
  routes:
  - receiver: berth
    matchers: [alertname="NodeNotReady"]
    # All nodes in one notification, so that berth sees when there are too many.
    group_by: [alertname]
    group_wait: 30s
    group_interval: 1m
    repeat_interval: 5m
    continue: true
  - receiver: people
receivers:
- name: people
- name: berth
  webhook_configs:
  - url: https://berth.berth.svc:10259/alerts
    send_resolved: true
    http_config:
      authorization: {credentials_file: /etc/alertmanager/berth-token/token}
      tls_config:
        server_name: berth.berth.svc
        ca_file: /etc/alertmanager/configmaps/berth-ca/ca.crt
