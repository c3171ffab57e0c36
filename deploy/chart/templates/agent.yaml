{{- if .Values.agent.enabled }}
{{- $name := printf "%s-agent" .Release.Name }}
{{- $clusterName := printf "%s:%s" .Release.Namespace $name }}
{{- $policyName := printf "%s.%s.berth.dev" $name .Release.Namespace }}
{{- $labels := dict "app.kubernetes.io/name" "berth-agent" "app.kubernetes.io/instance" .Release.Name | toJson }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name | quote }}, namespace: {{ .Release.Namespace | quote }}, labels: {{ $labels }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $clusterName | quote }}, labels: {{ $labels }}}
rules:
- {apiGroups: [berth.dev], resources: [nodeloads], verbs: [create, patch]}
- {apiGroups: [""], resources: [nodes], verbs: [get]}
{{- if .Values.agent.metricsPort }}
# To name the containers in the metrics.
- {apiGroups: [""], resources: [pods], verbs: [list]}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $clusterName | quote }}, labels: {{ $labels }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName | quote }}}
subjects:
- {kind: ServiceAccount, name: {{ $name | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
# Without this, one node could draw pods to itself by saying that all the others are busy.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: {{ $policyName | quote }}, labels: {{ $labels }}}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [berth.dev], apiVersions: ["*"], resources: [nodeloads], operations: [CREATE, UPDATE]}
  matchConditions:
  - name: agent
    expression: request.userInfo.username == "system:serviceaccount:{{ $clusterName }}"
  validations:
  - expression: object.metadata.name in request.userInfo.extra[?"authentication.kubernetes.io/node-name"].orValue([])
    message: an agent may write only the NodeLoad of its own node
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: {{ $policyName | quote }}, labels: {{ $labels }}}
spec: {policyName: {{ $policyName | quote }}, validationActions: [Deny]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: {{ $name | quote }}, namespace: {{ .Release.Namespace | quote }}, labels: {{ $labels }}}
spec:
  selector:
    matchLabels: {{ $labels }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      serviceAccountName: {{ $name | quote }}
      priorityClassName: {{ .Values.agent.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.agent.nodeSelector }}
      tolerations: {{ toJson .Values.agent.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: agent
        image: {{ include "berth.image" . }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        # The files that it reads in /proc and /sys are the host's in any container. Only the cgroup tree is not.
        args: {{ concat (list "agent" "--cgroup-root=/host/cgroup" (printf "--metrics-port=%d" (int .Values.agent.metricsPort))) .Values.agent.extraArgs | toJson }}
        env:
        - name: NODE_NAME
          valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
        {{- range .Values.agent.env }}
        - {{ toJson . }}
        {{- end }}
        {{- if .Values.agent.metricsPort }}
        ports:
        - {name: metrics, containerPort: {{ .Values.agent.metricsPort }}}
        livenessProbe:
          httpGet: {port: metrics, path: /healthz}
          timeoutSeconds: 5
        {{- end }}
        resources: {{ toJson .Values.agent.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: cgroup, mountPath: /host/cgroup, readOnly: true}
      volumes:
      - name: cgroup
        hostPath: {path: /sys/fs/cgroup, type: Directory}
{{- end }}
