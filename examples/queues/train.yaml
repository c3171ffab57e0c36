apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels: {kueue.x-k8s.io/queue-name: team}
spec:
  parallelism: 8
  template:
    metadata:
      annotations: {kueue.x-k8s.io/podset-required-topology: example.com/rack}
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: example.com/train:1
        resources:
          limits: {nvidia.com/gpu: "4"}
