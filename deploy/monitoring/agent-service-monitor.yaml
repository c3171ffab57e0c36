# For the Prometheus Operator, in the chart's namespace. Prometheus's ServiceAccount needs the right to get /metrics.
# The names are those of a release called berth in the namespace berth.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: berth-agent
  labels: {app.kubernetes.io/name: berth-agent}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: berth-agent}
  endpoints:
  - port: metrics
    scheme: https
    interval: 30s
    honorLabels: true  # The namespace, pod and container of a series are those that it measures.
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    tlsConfig:
      serverName: berth-agent.berth.svc
      ca: {secret: {name: berth-agent-tls, key: ca.crt}}
