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
- {apiGroups: [scheduling.volcano.sh, scheduling.k8s.io], resources: [podgroups], verbs: [list]}
- {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list]}
- apiGroups: [kueue.x-k8s.io]
  resources: [clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloadpriorityclasses, workloads]
  verbs: [list]
# Nor need these, which make pods. Add any kinds that you give with --workload-kinds.
- {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list]}
- {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list]}
- {apiGroups: [elasticsearch.k8s.elastic.co], resources: [elasticsearches], verbs: [list]}
- {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list]}
- {apiGroups: [kafka.strimzi.io], resources: [kafkaconnects, kafkanodepools, kafkas], verbs: [list]}
- {apiGroups: [kibana.k8s.elastic.co], resources: [kibanas], verbs: [list]}
- {apiGroups: [kubeflow.org], resources: [pytorchjobs], verbs: [list]}
- {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list]}
- {apiGroups: [monitoring.coreos.com], resources: [alertmanagers, prometheuses], verbs: [list]}
- {apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [list]}
- {apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [list]}
- {apiGroups: [serving.knative.dev], resources: [services], verbs: [list]}
