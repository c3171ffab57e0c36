# For the Alertmanager object of the Prometheus Operator. kube-prometheus mounts no token in its pods, so this projects one.
# A merge patch replaces lists: if your object has these three already, add the entries to them.
spec:
  configMaps: [berth-ca]  # See docs/monitoring.md#certificates.
  volumes:
  - name: berth-token
    projected:
      sources:
      - serviceAccountToken: {path: token}
  volumeMounts:
  - {name: berth-token, mountPath: /etc/alertmanager/berth-token, readOnly: true}
