apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: default-scheduler
  plugins:
    queueSort:
      enabled: [{name: RealTimeSort}]
  pluginConfig:
  - name: RealTimeSort
    args:
      label: business
      values: [payments, search]
