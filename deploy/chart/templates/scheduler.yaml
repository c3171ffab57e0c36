{{- $secret := .Values.tlsSecret | default (printf "%s-tls" .Release.Name) }}
{{- if not .Values.tlsSecret }}
{{ include "berth.tls" (dict "root" . "secret" $secret "service" .Release.Name "labels" (include "berth.labels" . | fromYaml)) }}
---
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "berth.metadata" . | nindent 2 }}
data:
  config.yaml: | {{- include "berth.configuration" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "berth.metadata" . | nindent 2 }}
  {{- if not .Values.extenders }}
  annotations:
    # For berth --live, which may read no ConfigMap, and asks no extender.
    berth.dev/profiles: {{ toJson .Values.profiles | quote }}
  {{- end }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "berth.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "berth.labels" . | nindent 8 }}
      annotations:
        berth.dev/configuration: {{ include "berth.configuration" . | sha256sum | quote }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{- include "berth.apart" (include "berth.labels" . | fromYaml) | nindent 8 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: berth
        image: {{ include "berth.image" . }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        {{- $chosen := list (and .Values.heal "--heal") (and .Values.cronJobMetrics "--cronjob-metrics") | compact }}
        {{- if (.Values.peers).enabled }}
        {{- $chosen = concat $chosen (list "--peers" (print "--partition-label=" .Values.peers.partitionLabel)) }}
        {{- end }}
        {{- $tls := list "--tls-cert-file=/tls/tls.crt" "--tls-private-key-file=/tls/tls.key" }}
        args: {{ concat (list "serve" "--config=/etc/berth/config.yaml" "--authentication-skip-lookup") $tls $chosen (.Values.extraArgs | default list | compact) | toJson }}
        ports:
        - {name: https, containerPort: 10259}
        {{- include "berth.probes" (dict "port" "https" "live" "/livez" "ready" "/readyz") | nindent 8 }}
        resources: {{ toJson .Values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: configuration, mountPath: /etc/berth, readOnly: true}
        - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
      - {name: tls, secret: {secretName: {{ $secret | quote }}}}
      - name: configuration
        configMap: {name: {{ .Release.Name | quote }}}
---
apiVersion: v1
kind: Service
metadata: {{- include "berth.metadata" . | nindent 2 }}
spec:
  selector: {{- include "berth.labels" . | nindent 4 }}
  ports:
  - {name: https, port: 10259, targetPort: https}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "berth.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "berth.labels" . | nindent 6 }}
{{- end }}
