apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- plugins:
    multiPoint:
      enabled: [{name: NodeResourceTopologyMatch}]
  pluginConfig:
  - name: NodeResourceTopologyMatch
    args:
      scoringStrategy: {type: MostAllocated}
