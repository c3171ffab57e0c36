{{- define "berth.labels" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "berth.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "berth.labels" . | nindent 2 }}
{{- end }}

{{- define "berth.subjects" -}}
- {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}

{{- define "berth.configuration" -}}
{{- if not .Values.profiles }}{{ fail "profiles is empty, which would serve default-scheduler" }}{{ end -}}
{{- range .Values.profiles }}
{{- if eq (.schedulerName | default "default-scheduler") "default-scheduler" }}
{{- fail "each profile needs a schedulerName other than default-scheduler" }}
{{- end }}
{{- end -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  resourceName: {{ .Release.Name | quote }}
  resourceNamespace: {{ .Release.Namespace | quote }}
profiles: {{- toYaml .Values.profiles | nindent 0 }}
extenders: {{- toYaml .Values.extenders | nindent 2 }}
{{- end }}

{{- define "berth.image" -}}
{{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
{{- end }}

{{- /* The data of a TLS Secret for a Service, as JSON. An upgrade keeps it, since callers have its CA. */ -}}
{{- define "berth.certificate" -}}
{{- $tls := (lookup "v1" "Secret" .namespace .secret).data }}
{{- if not $tls }}
{{- $authority := genCA (printf "%s-ca" .service) 3650 }}
{{- $own := genSignedCert .service nil (list (printf "%s.%s.svc" .service .namespace)) 3650 $authority }}
{{- $tls = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $own.Cert) "tls.key" (b64enc $own.Key) }}
{{- end }}
{{- toJson $tls }}
{{- end }}

{{- define "berth.hook" -}}
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: Fail
clientConfig:
  service: {name: {{ .name | quote }}, namespace: {{ .namespace | quote }}, path: {{ .path }}}
  caBundle: {{ .authority }}
namespaceSelector:
  matchExpressions:
  - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ .skipped }}}
{{- end }}
