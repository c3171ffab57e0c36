{{- if and .Values.agent.enabled .Values.agent.topology }}
{{- /* A NodeResourceTopology belongs to its Node, so that it goes with the node. Nothing else would delete it. */}}
{{- $name := printf "%s-cleanup" .Release.Name }}
{{- $clusterName := printf "%s:%s" .Release.Namespace $name }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" | toJson }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name | quote }}, namespace: {{ .Release.Namespace | quote }}, annotations: {{ $hook }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $clusterName | quote }}, annotations: {{ $hook }}}
rules:
- {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [deletecollection]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $clusterName | quote }}, annotations: {{ $hook }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName | quote }}}
subjects:
- {kind: ServiceAccount, name: {{ $name | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  annotations: {{ set (fromJson $hook) "helm.sh/hook-weight" "1" | toJson }}
spec:
  activeDeadlineSeconds: 240
  podFailurePolicy:
    rules:
    - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
  template:
    spec:
      serviceAccountName: {{ $name | quote }}
      restartPolicy: Never
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: cleanup
        image: {{ include "berth.image" . }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args: [agent, --remove-topologies]
        resources: {{ toJson .Values.agent.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
{{- end }}
