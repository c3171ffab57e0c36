image:
  # Push the image of `make dist` to your registry, and name it here. This default is its name once a node has imported it.
  repository: localhost/berth
  tag: ""  # The chart's appVersion by default. A digest can follow it, as in 1.0@sha256:...
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads, and the others stand by.
replicas: 2
# Or they all schedule at once. See docs/peers.md.
peers:
  enabled: false
  partitionLabel: topology.kubernetes.io/zone

# The profiles of a KubeSchedulerConfiguration. None may be default-scheduler: the cluster's own scheduler has that name.
# Two schedulers can take the same room, so these back off from a kubelet that has rejected a pod. See docs/numa.md.
profiles:
- schedulerName: berth
  plugins: {multiPoint: {enabled: [{name: KubeletRejectionBackoff}]}}
- schedulerName: berth-packing
  plugins: {multiPoint: {enabled: [{name: KubeletRejectionBackoff}]}}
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
# Has cert-manager issue the certificates of the scheduler, the agents and the webhook. See docs/monitoring.md.
certManager:
  enabled: false
  issuerRef: {}  # Its Secrets must have ca.crt. By default the chart makes an Issuer, and they are self-signed.
# Installs the definitions of other projects' kinds that an enabled plugin or the agent needs, if the cluster lacks them.
otherCRDs: true

# Drains the nodes that Alertmanager reports as not ready. See docs/healing.md.
heal: false
# Run time and retries of each CronJob. See docs/monitoring.md.
cronJobMetrics: false

# For the memory that a large cluster takes, see docs/performance.md.
resources:
  requests: {cpu: 200m, memory: 256Mi}
  limits: {cpu: "2", memory: 2Gi}
priorityClassName: ""
nodeSelector: {kubernetes.io/os: linux}
tolerations: []

# The DaemonSet that measures each node's real load. It mounts folders of the host, so its namespace needs the Pod
# Security level privileged. See docs/agent.md.
agent:
  enabled: false
  metricsPort: 10261  # HTTPS. With 0 it serves no metrics.
  tlsSecret: ""  # As above, for RELEASE-agent.NAMESPACE.svc.
  topology: false  # Reports NUMA zones. It then runs as root, to open the kubelet's socket. See docs/numa.md.
  kubeletRoot: /var/lib/kubelet
  # The path of the kubelet's configuration file on the nodes. From Kubernetes 1.33 the agent asks the kubelet, and needs
  # none. Before that, the default is config.yaml in kubeletRoot.
  kubeletConfig: ""
  cacheWays: "off"  # Or advertise, or enforce, for which it is privileged. Its nodes must all have /sys/fs/resctrl.
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 25m, memory: 32Mi}
    limits: {cpu: 250m, memory: 256Mi}
  priorityClassName: ""
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
  - operator: Exists

# Applies SchedulingPolicies at admission. See docs/policies.md. Pods of kube-system and of the release's own namespace
# never go to it, so give berth a namespace to itself.
webhook:
  enabled: false
  replicas: 2  # While none answers, no other pod can be made.
  port: 10250  # Of its pods, from 1024 up. The control plane of a private GKE cluster can reach this one.
  # Pods are held to their images' tier, whoever chose the node, while a SchedulingPolicy has trust rules. With true, the
  # default rules count while none has; with false, the webhook leaves trust alone. See docs/trust.md.
  imageTrust: null
  # Names that berth serves outside this release, such as default-scheduler where it replaces kube-scheduler.
  schedulerNames: []
  githubSecret: ""  # The name of a Secret with the key "secret". Route GitHub to the port "github" of the Service.
  skippedNamespaces: []
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {cpu: "1", memory: 512Mi}
  priorityClassName: ""
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
