image:
  # No image is published: build deploy/Dockerfile, push it, and name it here.
  repository: berth
  tag: ""  # The chart's appVersion by default.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads, and the others stand by.
replicas: 2
# Or they all schedule at once. See docs/peers.md.
peers:
  enabled: false
  partitionLabel: topology.kubernetes.io/zone

# The profiles of a KubeSchedulerConfiguration. None may be default-scheduler: the cluster's own scheduler has that name.
profiles:
- schedulerName: berth
- schedulerName: berth-packing
  pluginConfig:
  - name: NodeResourcesFit
    args:
      scoringStrategy: {type: MostAllocated}
  # Without this, the built-in spread of each workload outscores the packing.
  - name: PodTopologySpread
    args: {defaultingType: List, defaultConstraints: []}
extenders: []
extraArgs: []
# A kubernetes.io/tls Secret with a certificate for RELEASE.NAMESPACE.svc. Without one, the chart makes RELEASE-tls.
tlsSecret: ""

# Drains the nodes that Alertmanager reports as not ready. See docs/healing.md.
heal: false
# Run time and retries of each CronJob. See docs/monitoring.md.
cronJobMetrics: false

resources:
  requests: {cpu: 100m, memory: 128Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []

# The DaemonSet that measures each node's real load. See docs/agent.md.
agent:
  enabled: false
  metricsPort: 10261  # HTTPS. With 0 it serves no metrics.
  tlsSecret: ""  # As above, for RELEASE-agent.NAMESPACE.svc.
  topology: false  # Reports NUMA zones. It then runs as root, to read the kubelet's checkpoints. See docs/numa.md.
  kubeletRoot: /var/lib/kubelet
  cacheWays: "off"  # Or advertise, or enforce, for which it is privileged. Its nodes must all have /sys/fs/resctrl.
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 10m, memory: 32Mi}
  priorityClassName: ""
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
  - operator: Exists

# Applies SchedulingPolicies at admission. See docs/policies.md. Pods of kube-system and of the release's own namespace
# never go to it, so give berth a namespace to itself.
webhook:
  enabled: false
  replicas: 2  # While none answers, no other pod can be made.
  # Pods are held to their images' tier, whoever chose the node, while a SchedulingPolicy has trust rules. With true, the
  # default rules count while none has; with false, the webhook leaves trust alone. See docs/trust.md.
  imageTrust: null
  # Names that berth serves outside this release, such as default-scheduler where it replaces kube-scheduler.
  schedulerNames: []
  githubSecret: ""  # The name of a Secret with the key "secret". Route GitHub to the port "github" of the Service.
  skippedNamespaces: []
  extraArgs: []
  resources:
    requests: {cpu: 50m, memory: 64Mi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
