{{- if .Values.agent.enabled }}
{{- $name := printf "%s-agent" .Release.Name }}
{{- $clusterName := printf "%s:%s" .Release.Namespace $name }}
{{- $policyName := printf "%s.%s.berth.dev" $name .Release.Namespace }}
{{- $labels := dict "app.kubernetes.io/name" "berth-agent" "app.kubernetes.io/instance" .Release.Name | toJson }}
{{- $topology := .Values.agent.topology }}
{{- $ways := .Values.agent.cacheWays | default "off" }}
{{- $enforces := eq $ways "enforce" }}
{{- $args := list "agent" "--cgroup-root=/host/cgroup" (printf "--metrics-port=%d" (int .Values.agent.metricsPort)) }}
{{- $serves := .Values.agent.metricsPort }}
{{- $secret := .Values.agent.tlsSecret | default (printf "%s-tls" $name) }}
{{- if $serves }}{{ $args = concat $args (list "--tls-cert-file=/tls/tls.crt" "--tls-private-key-file=/tls/tls.key") }}{{ end }}
{{- if $topology }}{{ $args = concat $args (list "--topology" "--kubelet-root=/host/kubelet") }}{{ end }}
{{- $config := .Values.agent.kubeletConfig }}
{{- if semverCompare "<1.33.0-0" .Capabilities.KubeVersion.Version }}
{{- $config = $config | default (print .Values.agent.kubeletRoot "/config.yaml") }}
{{- end }}
{{- if and $topology $config }}{{ $args = append $args "--kubelet-config=/host/kubelet-config" }}{{ end }}
{{- if $enforces }}{{ $args = append $args "--enforce-cache-ways" }}{{ end }}
{{- if and $serves (not .Values.agent.tlsSecret) }}
# Every node has this key, so it has a CA of its own, which vouches for neither the scheduler nor the webhook.
{{ include "berth.tls" (dict "root" . "secret" $secret "service" $name "labels" (fromJson $labels)) }}
---
{{- end }}
{{- if $serves }}
apiVersion: v1
kind: Service
metadata: {name: {{ $name | quote }}, namespace: {{ .Release.Namespace | quote }}, labels: {{ $labels }}}
spec:
  clusterIP: None
  selector: {{ $labels }}
  ports:
  - {name: metrics, port: {{ .Values.agent.metricsPort }}, targetPort: metrics}
---
{{- end }}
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
{{- if $topology }}
- {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [create, patch]}
- {apiGroups: [""], resources: [nodes/configz], verbs: [get]}
{{- end }}
{{- if ne $ways "off" }}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
{{- end }}
{{- if $serves }}
# To check the callers of /metrics.
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}
{{- if or $serves $topology $enforces }}
# To name the containers in the metrics, and to know which pods hold hardware.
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
    - {apiGroups: [topology.node.k8s.io], apiVersions: ["*"], resources: [noderesourcetopologies], operations: [CREATE, UPDATE]}
    - {apiGroups: [""], apiVersions: [v1], resources: [nodes/status], operations: [UPDATE]}
  matchConditions:
  - name: agent
    expression: request.userInfo.username == "system:serviceaccount:{{ $clusterName }}"
  validations:
  - expression: object.metadata.name in request.userInfo.extra[?"authentication.kubernetes.io/node-name"].orValue([])
    message: an agent may write only the NodeLoad of its own node, and likewise its other objects
  - expression: request.kind.kind != "Node" || object.metadata.?labels == oldObject.metadata.?labels
    message: an agent may not change its node's labels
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
      hostPID: {{ $enforces }}
      securityContext:
        runAsNonRoot: {{ not (or $topology $enforces) }}
        runAsUser: {{ if or $topology $enforces }}0{{ else }}65534{{ end }}
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: agent
        image: {{ include "berth.image" . }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        # The files that it reads in /proc and /sys are the host's in any container. Only the cgroup tree is not.
        args: {{ concat $args (.Values.agent.extraArgs | default list | compact) | toJson }}
        env:
        - name: NODE_NAME
          valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
        {{- range .Values.agent.env }}
        - {{ toJson . }}
        {{- end }}
        {{- if $serves }}
        ports:
        - {name: metrics, containerPort: {{ .Values.agent.metricsPort }}}
        {{- include "berth.probes" (dict "port" "metrics" "live" "/healthz" "ready" "/readyz") | nindent 8 }}
        {{- end }}
        resources: {{ toJson .Values.agent.resources }}
        securityContext:
          readOnlyRootFilesystem: true
          {{- if $enforces }}
          privileged: true
          {{- else }}
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
          {{- end }}
        volumeMounts:
        - {name: cgroup, mountPath: /host/cgroup, readOnly: true}
        {{- if $serves }}
        - {name: tls, mountPath: /tls, readOnly: true}
        {{- end }}
        {{- if $topology }}
        # The kubelet makes its socket anew when it starts, so the folder is mounted. It holds nothing else.
        - {name: pod-resources, mountPath: /host/kubelet/pod-resources, readOnly: true}
        {{- end }}
        {{- if and $topology $config }}
        - {name: kubelet-config, mountPath: /host/kubelet-config, readOnly: true}
        {{- end }}
        {{- if ne $ways "off" }}
        - {name: resctrl, mountPath: /sys/fs/resctrl, readOnly: {{ not $enforces }}}
        {{- end }}
      volumes:
      {{- if $serves }}
      - {name: tls, secret: {secretName: {{ $secret | quote }}}}
      {{- end }}
      {{- if $topology }}
      - {name: pod-resources, hostPath: {path: {{ print .Values.agent.kubeletRoot "/pod-resources" | quote }}, type: Directory}}
      {{- end }}
      {{- if and $topology $config }}
      - {name: kubelet-config, hostPath: {path: {{ $config | quote }}, type: File}}
      {{- end }}
      {{- if ne $ways "off" }}
      - {name: resctrl, hostPath: {path: /sys/fs/resctrl, type: Directory}}
      {{- end }}
      - name: cgroup
        hostPath: {path: /sys/fs/cgroup, type: Directory}
{{- end }}
