# For berth in place of kube-scheduler: lets the stock user read what the policies and metrics go by.
# The kinds themselves are in chart/crds and chart/other-crds. Apply this with them: every profile reads the trust rules.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:policies
rules:
- {apiGroups: [berth.dev], resources: [imagetrusts, nodeloads, schedulingpolicies], verbs: [list, watch]}
- {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, watch]}
- {apiGroups: [metrics.k8s.io], resources: [nodes], verbs: [list]}
- {apiGroups: [scheduling.x-k8s.io], resources: [elasticquotas, podgroups], verbs: [list, watch]}
- {apiGroups: [scheduling.k8s.io, scheduling.volcano.sh], resources: [podgroups], verbs: [list, watch]}
- {apiGroups: [scheduling.x-k8s.io], resources: [elasticquotas/status, podgroups/status], verbs: [patch]}
- {apiGroups: [scheduling.k8s.io], resources: [podgroups/status], verbs: [patch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth:policies
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "berth:policies"}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:kube-scheduler"}
