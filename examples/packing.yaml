# Fills nodes instead of spreading over them: berth plan -f cluster.yaml -f shop.yaml --config packing.yaml
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: default-scheduler
  pluginConfig:
  - name: NodeResourcesFit
    args:
      scoringStrategy: {type: MostAllocated}
  # Without this, the built-in spread of each workload outscores the packing.
  - name: PodTopologySpread
    args: {defaultingType: List, defaultConstraints: []}
