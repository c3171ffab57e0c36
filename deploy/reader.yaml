# All that `berth --live` and `berth snapshot` read. It allows no write, no Secret, and no ConfigMap but the
# cluster autoscaler's status. Bind it with:
#   kubectl create clusterrolebinding berth-reader --clusterrole=berth:reader --user=NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:reader
rules:
- apiGroups: [""]
  resources: [events, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, resourcequotas, services]
  verbs: [list]
- {apiGroups: [""], resources: [pods], verbs: [get]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list]}
- {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [list]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
- {apiGroups: [resource.k8s.io], resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices], verbs: [list]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
- {apiGroups: [storage.k8s.io], resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments], verbs: [list]}
# These need not be installed.
- {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list]}
- {apiGroups: [berth.dev], resources: [imagetrusts, nodeloads, repositories, schedulingpolicies], verbs: [list]}
- {apiGroups: [karpenter.k8s.aws], resources: [ec2nodeclasses], verbs: [list]}
- {apiGroups: [karpenter.sh], resources: [nodeclaims, nodeoverlays, nodepools], verbs: [list]}
- {apiGroups: [metrics.k8s.io], resources: [nodes], verbs: [list]}
- {apiGroups: [scheduling.x-k8s.io], resources: [elasticquotas, podgroups], verbs: [list]}
- {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list]}
