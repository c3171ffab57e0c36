# For the Prometheus Operator, in the chart's namespace. Prometheus's ServiceAccount needs the right to get /metrics.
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
    tlsConfig: {insecureSkipVerify: true}  # The certificate is self-signed, unless berth is given --tls-cert-file.
