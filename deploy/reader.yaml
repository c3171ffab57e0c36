# All that `berth --live` and `berth snapshot` read, and `berth ui` watches. It allows no write, no Secret, and no
# ConfigMap but the cluster autoscaler's status. Bind it with:
#   kubectl create clusterrolebinding berth-reader --clusterrole=berth:reader --user=NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:reader
rules:
- apiGroups: [""]
  resources: [events, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, resourcequotas, services]
  verbs: [list, watch]
- {apiGroups: [""], resources: [pods], verbs: [get]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list, watch]}
- {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list, watch]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices], verbs: [list, watch]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments], verbs: [list, watch]}
# These need not be installed.
- {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list]}
- {apiGroups: [berth.dev], resources: [imagetrusts, nodeloads, repositories, schedulingpolicies], verbs: [list, watch]}
- {apiGroups: [karpenter.k8s.aws], resources: [ec2nodeclasses], verbs: [list, watch]}
- {apiGroups: [karpenter.sh], resources: [nodeclaims, nodeoverlays, nodepools], verbs: [list, watch]}
- {apiGroups: [metrics.k8s.io], resources: [nodes], verbs: [list]}
- {apiGroups: [scheduling.x-k8s.io], resources: [elasticquotas, podgroups], verbs: [list, watch]}
- {apiGroups: [scheduling.volcano.sh, scheduling.k8s.io], resources: [podgroups], verbs: [list, watch]}
- {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, watch]}
- apiGroups: [kueue.x-k8s.io]
  resources: [clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloadpriorityclasses, workloads]
  verbs: [list, watch]
# Nor need these, which make pods. Add any kinds that you give with --workload-kinds.
- {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list, watch]}
- {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [elasticsearch.k8s.elastic.co], resources: [elasticsearches], verbs: [list, watch]}
- {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch]}
- {apiGroups: [kafka.strimzi.io], resources: [kafkaconnects, kafkanodepools, kafkas], verbs: [list, watch]}
- {apiGroups: [kibana.k8s.elastic.co], resources: [kibanas], verbs: [list, watch]}
- {apiGroups: [kubeflow.org], resources: [pytorchjobs], verbs: [list, watch]}
- {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list, watch]}
- {apiGroups: [monitoring.coreos.com], resources: [alertmanagers, prometheuses], verbs: [list, watch]}
- {apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [list, watch]}
- {apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [list, watch]}
- {apiGroups: [serving.knative.dev], resources: [services], verbs: [list, watch]}
