# What `berth rebalance --evict` and `--undo` need beside berth:reader. Bind it with:
#   kubectl create clusterrolebinding berth-rebalancer --clusterrole=berth:rebalancer --user=NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:rebalancer
rules:
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
# To start a replacement first. Not needed with --surge never.
- {apiGroups: [""], resources: [pods], verbs: [patch]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list]}
# To cordon. Not needed with --no-cordon.
- {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
