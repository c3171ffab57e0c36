# Two of Karpenter's nodes, whose pods would fit on one.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  limits: {cpu: "32"}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      - {key: topology.kubernetes.io/zone, operator: In, values: [a, b]}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    karpenter.sh/nodepool: default
    karpenter.sh/capacity-type: on-demand
    node.kubernetes.io/instance-type: large
    topology.kubernetes.io/zone: a
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: n2
  labels:
    karpenter.sh/nodepool: default
    karpenter.sh/capacity-type: on-demand
    node.kubernetes.io/instance-type: large
    topology.kubernetes.io/zone: b
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: shop
  annotations: {karpenter.sh/do-not-disrupt: "true"}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}]
spec:
  nodeName: n1
  containers: [{name: db, image: db, resources: {requests: {cpu: "6", memory: 20Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: reports-0
  namespace: office
  annotations: {karpenter.sh/do-not-disrupt: "true"}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: reports, uid: reports, controller: true}]
spec:
  nodeName: n2
  containers: [{name: reports, image: reports, resources: {requests: {cpu: "1", memory: 4Gi}}}]
