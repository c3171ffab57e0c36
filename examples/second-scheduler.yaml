# berth beside kube-scheduler. It binds only the pods that have `schedulerName: berth`.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  resourceName: berth  # The default is the Lease that kube-scheduler holds.
profiles:
- schedulerName: berth
