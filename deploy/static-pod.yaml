# /etc/kubernetes/manifests/kube-scheduler.yaml on a kubeadm control plane. Only the image differs from kubeadm's own.
apiVersion: v1
kind: Pod
metadata:
  name: kube-scheduler
  namespace: kube-system
  labels: {component: kube-scheduler, tier: control-plane}
spec:
  priorityClassName: system-node-critical
  hostNetwork: true
  securityContext:
    seccompProfile: {type: RuntimeDefault}
  containers:
  - name: kube-scheduler
    image: localhost/berth:0.1.0
    command:
    - kube-scheduler
    - --authentication-kubeconfig=/etc/kubernetes/scheduler.conf
    - --authorization-kubeconfig=/etc/kubernetes/scheduler.conf
    - --bind-address=127.0.0.1
    - --kubeconfig=/etc/kubernetes/scheduler.conf
    - --leader-elect=true
    livenessProbe:
      httpGet: {host: 127.0.0.1, port: 10259, path: /livez, scheme: HTTPS}
      failureThreshold: 8
      timeoutSeconds: 15
    readinessProbe:
      httpGet: {host: 127.0.0.1, port: 10259, path: /readyz, scheme: HTTPS}
      periodSeconds: 1
      timeoutSeconds: 15
    startupProbe:
      httpGet: {host: 127.0.0.1, port: 10259, path: /livez, scheme: HTTPS}
      failureThreshold: 24
      timeoutSeconds: 15
    resources:
      requests: {cpu: 100m}
    volumeMounts:
    - {name: kubeconfig, mountPath: /etc/kubernetes/scheduler.conf, readOnly: true}
  volumes:
  - name: kubeconfig
    hostPath: {path: /etc/kubernetes/scheduler.conf, type: FileOrCreate}
