# Two groups of two pods, each pod with eight GPUs.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: llm}
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      spec:
        containers:
        - name: server
          image: example.com/llm:1
          resources:
            limits: {nvidia.com/gpu: "8"}
