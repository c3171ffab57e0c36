# A small cluster, as `kubectl get nodes,pods,priorityclasses -A -o yaml` would show it, less what scheduling ignores.
# Three zones of general nodes, and one tainted GPU node.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: a-1
    labels: {kubernetes.io/hostname: a-1, topology.kubernetes.io/zone: a}
  status: &general
    allocatable: {cpu: 3900m, memory: 15Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: a-2
    labels: {kubernetes.io/hostname: a-2, topology.kubernetes.io/zone: a}
  status: *general
- apiVersion: v1
  kind: Node
  metadata:
    name: b-1
    labels: {kubernetes.io/hostname: b-1, topology.kubernetes.io/zone: b}
  status: *general
- apiVersion: v1
  kind: Node
  metadata:
    name: c-1
    labels: {kubernetes.io/hostname: c-1, topology.kubernetes.io/zone: c}
  status: *general
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-1
    labels: {kubernetes.io/hostname: gpu-1, topology.kubernetes.io/zone: c}
  spec:
    taints:
    - {key: dedicated, value: gpu, effect: NoSchedule}
  status:
    allocatable: {cpu: "16", memory: 60Gi, pods: "110", nvidia.com/gpu: "2"}
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata: {name: batch}
  value: -10
- apiVersion: v1
  kind: Pod
  metadata: {name: backfill, namespace: default}
  spec:
    nodeName: b-1
    priorityClassName: batch
    containers:
    - name: backfill
      image: example.com/backfill:3
      resources:
        requests: {cpu: "3", memory: 6Gi}
  status: {phase: Running, startTime: "2026-01-05T02:00:00Z"}
