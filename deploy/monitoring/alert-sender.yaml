# Lets Alertmanager post to berth. Put the name of its ServiceAccount in the last line.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:alert-sender
rules:
- {nonResourceURLs: [/alerts], verbs: [post]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth:alert-sender
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "berth:alert-sender"}
subjects:
- {kind: ServiceAccount, namespace: monitoring, name: alertmanager-main}
