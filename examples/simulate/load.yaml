# A week of requests a second, with a sale at six each evening.
apiVersion: berth.dev/v1alpha1
kind: Load
duration: 168h
workloads:
- target: deploy/web
  repeat: 24h
  load:
  - {at: 4h, value: 200}
  - {at: 12h, value: 1500}
  - {at: 18h, value: 1200}
  - {at: 18h1m, value: 4000}
  - {at: 20h, value: 1000}
  startup: 45s
  capacity: 150
  idle: {cpu: 50m}
  perUnit: {cpu: 8m}
