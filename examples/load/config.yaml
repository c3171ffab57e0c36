apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: default-scheduler
  plugins:
    queueSort:
      enabled: [{name: PrioritySort}]
    postFilter:
      enabled: [{name: DefaultPreemption}]
    score:
      enabled:
      - {name: NodeResourcesFit, weight: 20}
      - {name: RealTimeLoadAware, weight: 80}
  pluginConfig:
  - name: RealTimeLoadAware
    args:
      targetLoad: 60
      thresholds: {cpu.utilization: 90}
