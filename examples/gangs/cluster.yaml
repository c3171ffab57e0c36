# Room for four workers. The job that needs five holds none of it, so the one that needs three can run.
apiVersion: v1
kind: Node
metadata:
  name: n1
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: n2
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata: {name: large}
spec: {minMember: 5}
---
apiVersion: batch/v1
kind: Job
metadata: {name: large}
spec:
  parallelism: 5
  template:
    metadata:
      labels: {scheduling.x-k8s.io/pod-group: large}
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: example.com/train:1
        resources:
          requests: {cpu: "4"}
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata: {name: small}
spec: {minMember: 3}
---
apiVersion: batch/v1
kind: Job
metadata: {name: small}
spec:
  parallelism: 3
  template:
    metadata:
      labels: {scheduling.x-k8s.io/pod-group: small}
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: example.com/train:1
        resources:
          requests: {cpu: "4"}
