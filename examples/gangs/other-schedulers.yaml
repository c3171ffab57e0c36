# Profiles under other schedulers' names, so that berth judges their pods offline. Do not give this file to `berth serve`.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: default-scheduler
  plugins: &gangs
    multiPoint:
      enabled: [{name: Coscheduling}]
- {schedulerName: volcano, plugins: *gangs}
- {schedulerName: kai-scheduler, plugins: *gangs}
- {schedulerName: hami-scheduler, plugins: *gangs}
