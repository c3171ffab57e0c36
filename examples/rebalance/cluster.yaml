# All of web started while only one zone was up. The other two have come back empty.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: a1, labels: {topology.kubernetes.io/zone: a}}
  status:
    allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata: {name: b1, labels: {topology.kubernetes.io/zone: b}}
  status:
    allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata: {name: c1, labels: {topology.kubernetes.io/zone: c}}
  status:
    allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-0
    labels: &labels {app: web}
    ownerReferences: &owners [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
  spec: &spec
    nodeName: a1
    topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: *labels}}
    containers:
    - name: web
      image: example.com/web:1
      resources:
        requests: {cpu: 500m, memory: 1Gi}
- {apiVersion: v1, kind: Pod, metadata: {name: web-1, labels: *labels, ownerReferences: *owners}, spec: *spec}
- {apiVersion: v1, kind: Pod, metadata: {name: web-2, labels: *labels, ownerReferences: *owners}, spec: *spec}
- {apiVersion: v1, kind: Pod, metadata: {name: web-3, labels: *labels, ownerReferences: *owners}, spec: *spec}
- {apiVersion: v1, kind: Pod, metadata: {name: web-4, labels: *labels, ownerReferences: *owners}, spec: *spec}
- {apiVersion: v1, kind: Pod, metadata: {name: web-5, labels: *labels, ownerReferences: *owners}, spec: *spec}
- {apiVersion: v1, kind: Pod, metadata: {name: web-6, labels: *labels, ownerReferences: *owners}, spec: *spec}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {maxUnavailable: 1, selector: {matchLabels: *labels}}
