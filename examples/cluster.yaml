# A small cluster, as `kubectl get nodes,pods,priorityclasses -A -o yaml` would show it, less what scheduling ignores.
# Each of three zones has a realtime node and a batch node on spot capacity. Two have a tainted GPU node.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: rt-a
    labels: {kubernetes.io/hostname: rt-a, topology.kubernetes.io/zone: a, tier: realtime}
  status: &realtime
    allocatable: {cpu: 7900m, memory: 30Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: rt-b
    labels: {kubernetes.io/hostname: rt-b, topology.kubernetes.io/zone: b, tier: realtime}
  status: *realtime
- apiVersion: v1
  kind: Node
  metadata:
    name: rt-c
    labels: {kubernetes.io/hostname: rt-c, topology.kubernetes.io/zone: c, tier: realtime}
  status: *realtime
- apiVersion: v1
  kind: Node
  metadata:
    name: batch-a
    labels: {kubernetes.io/hostname: batch-a, topology.kubernetes.io/zone: a, tier: batch}
  spec:
    taints:
    - {key: spot, effect: PreferNoSchedule}
  status: &batch
    allocatable: {cpu: 3900m, memory: 15Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: batch-b
    labels: {kubernetes.io/hostname: batch-b, topology.kubernetes.io/zone: b, tier: batch}
  spec:
    taints:
    - {key: spot, effect: PreferNoSchedule}
  status: *batch
- apiVersion: v1
  kind: Node
  metadata:
    name: batch-c
    labels: {kubernetes.io/hostname: batch-c, topology.kubernetes.io/zone: c, tier: batch}
  spec:
    taints:
    - {key: spot, effect: PreferNoSchedule}
  status: *batch
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-a
    labels: {kubernetes.io/hostname: gpu-a, topology.kubernetes.io/zone: a, gpu: l4}
  spec:
    taints:
    - {key: dedicated, value: gpu, effect: NoSchedule}
  status: &gpu
    allocatable: {cpu: "16", memory: 60Gi, pods: "110", nvidia.com/gpu: "2"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-c
    labels: {kubernetes.io/hostname: gpu-c, topology.kubernetes.io/zone: c, gpu: l4}
  spec:
    taints:
    - {key: dedicated, value: gpu, effect: NoSchedule}
  status: *gpu
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata: {name: realtime}
  value: 100000
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata: {name: batch}
  value: -10
- apiVersion: v1
  kind: Pod
  metadata: {name: backfill, namespace: default}
  spec:
    nodeName: rt-b
    priorityClassName: batch
    containers:
    - name: backfill
      image: example.com/backfill:3
      resources:
        requests: {cpu: "7", memory: 6Gi}
        limits: {cpu: "7", memory: 6Gi}
  status: {phase: Running, startTime: "2026-01-05T02:00:00Z"}
