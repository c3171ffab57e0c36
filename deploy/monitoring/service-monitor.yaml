# For the Prometheus Operator, in the chart's namespace. Prometheus's ServiceAccount needs the right to get /metrics.
# The names are those of a release called berth in the namespace berth.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: berth
  labels: {app.kubernetes.io/name: berth}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
  endpoints:
  - port: https
    scheme: https
    interval: 30s
    honorLabels: true  # The namespace of a CronJob's series is the CronJob's, and not berth's.
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    tlsConfig:
      serverName: berth.berth.svc
      ca: {secret: {name: berth-tls, key: ca.crt}}
