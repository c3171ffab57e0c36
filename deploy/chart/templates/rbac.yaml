{{- $clusterName := printf "%s:%s" .Release.Namespace .Release.Name -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
rules:
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, services]
  verbs: [list, watch]
- {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [list, watch]
- {apiGroups: [berth.dev], resources: [imagetrusts, nodeloads, schedulingpolicies], verbs: [list, watch]}
- {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [deviceclasses, devicetaintrules, resourceclaims, resourceslices], verbs: [get, list, watch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaims/status], verbs: [update]}
# Since Kubernetes 1.36: to write an allocation, and to make the claim by which a DeviceClass meets an extended resource.
- {apiGroups: [resource.k8s.io], resources: [resourceclaims/binding], verbs: [patch, update]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create, delete]}
- {apiGroups: [metrics.k8s.io], resources: [nodes], verbs: [list]}
- {apiGroups: [scheduling.x-k8s.io], resources: [elasticquotas, podgroups], verbs: [list, watch]}
- {apiGroups: [scheduling.k8s.io, scheduling.volcano.sh], resources: [podgroups], verbs: [list, watch]}
- {apiGroups: [scheduling.x-k8s.io], resources: [elasticquotas/status, podgroups/status], verbs: [patch]}
- {apiGroups: [scheduling.k8s.io], resources: [podgroups/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods/binding], verbs: [create]}
# To read back a binding that got no answer, and to preempt.
- {apiGroups: [""], resources: [pods], verbs: [get, delete]}
- {apiGroups: [""], resources: [pods/status, persistentvolumeclaims, persistentvolumes], verbs: [patch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
{{- if .Values.heal }}
- {apiGroups: [""], resources: [nodes], verbs: [patch]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- end }}
{{- if .Values.cronJobMetrics }}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
{{- end }}
# To check the callers of /metrics, /configz and /alerts.
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName | quote }}}
subjects: {{- include "berth.subjects" . | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "berth.metadata" . | nindent 2 }}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ .Release.Name | quote }}], verbs: [get, update]}
{{- if (.Values.peers).enabled }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, update, delete]}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "berth.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name | quote }}}
subjects: {{- include "berth.subjects" . | nindent 0 }}
