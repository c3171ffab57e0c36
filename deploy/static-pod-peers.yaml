# For berth in place of kube-scheduler, with --peers: lets the stock user keep the peers' Leases.
# Their names are not known beforehand, so this covers every Lease in kube-system.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth:peers
  namespace: kube-system
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth:peers
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "berth:peers"}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:kube-scheduler"}
