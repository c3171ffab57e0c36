apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: default-scheduler
  plugins:
    multiPoint:
      enabled: [{name: DynamicWeight}]
  pluginConfig:
  - name: DynamicWeight
    args:
      tiers: {gold: 1.5, silver: 1.0}
