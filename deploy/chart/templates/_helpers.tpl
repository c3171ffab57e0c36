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
{{- $tag := .Values.image.tag | default .Chart.AppVersion }}
{{- /* A number from a values file would be printed with an exponent. */}}
{{- printf "%s:%v" .Values.image.repository (ternary (int64 $tag) $tag (kindIs "float64" $tag)) | quote }}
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

{{- /* A Secret with a certificate for a Service, or what has cert-manager make it. */ -}}
{{- define "berth.tls" -}}
{{- $manager := .root.Values.certManager | default dict }}
{{- $namespace := .root.Release.Namespace }}
{{- $metadata := dict "name" .secret "namespace" $namespace "labels" .labels | toJson }}
{{- if $manager.enabled -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{ $metadata }}
spec:
  secretName: {{ .secret | quote }}
  # cert-manager leaves the Secret behind. With these, Helm takes it over if certManager is turned off.
  secretTemplate:
    labels: {app.kubernetes.io/managed-by: Helm}
    annotations: {meta.helm.sh/release-name: {{ .root.Release.Name | quote }}, meta.helm.sh/release-namespace: {{ $namespace | quote }}}
  commonName: berth
  dnsNames: [{{ printf "%s.%s.svc" .service $namespace | quote }}]
  issuerRef: {{ $manager.issuerRef | default (dict "kind" "Issuer" "name" .root.Release.Name) | toJson }}
  {{- if not $manager.issuerRef }}
  duration: 87600h  # Each is its own CA, so its callers would fail for a moment whenever it was renewed.
  {{- end }}
{{- else -}}
apiVersion: v1
kind: Secret
metadata: {{ $metadata }}
type: kubernetes.io/tls
data: {{ include "berth.certificate" (dict "secret" .secret "service" .service "namespace" $namespace) }}
{{- end }}
{{- end }}

{{- /* As patient as kubeadm's probes of kube-scheduler: a node that is short of CPU must not cost the cluster its leader. */ -}}
{{- define "berth.probes" -}}
startupProbe:
  httpGet: {port: {{ .port }}, path: {{ .live }}, scheme: HTTPS}
  periodSeconds: 2
  timeoutSeconds: 15
  failureThreshold: 150
livenessProbe:
  httpGet: {port: {{ .port }}, path: {{ .live }}, scheme: HTTPS}
  timeoutSeconds: 15
  failureThreshold: 8
readinessProbe:
  httpGet: {port: {{ .port }}, path: {{ .ready }}, scheme: HTTPS}
  timeoutSeconds: 15
{{- end }}

{{- /* Keeps the pods with these labels apart. A spread over zones would pass over the nodes that have no zone. */ -}}
{{- define "berth.apart" -}}
podAntiAffinity:
  preferredDuringSchedulingIgnoredDuringExecution:
  {{- $labels := toJson . }}
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - {weight: 100, podAffinityTerm: {topologyKey: {{ . }}, labelSelector: {matchLabels: {{ $labels }}}}}
  {{- end }}
{{- end }}

{{- /* The names of the plugins that some profile enables, as a JSON list. */ -}}
{{- define "berth.plugins" -}}
{{- $names := list }}
{{- range .Values.profiles }}{{ range .plugins }}{{ range (. | default dict).enabled }}
{{- $names = append $names .name }}
{{- end }}{{ end }}{{ end }}
{{- toJson $names }}
{{- end }}

{{- define "berth.hook" -}}
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: Fail
clientConfig:
  service: {name: {{ .name | quote }}, namespace: {{ .namespace | quote }}, path: {{ .path }}}
  {{- with .authority }}
  caBundle: {{ . }}
  {{- end }}
namespaceSelector:
  matchExpressions:
  - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ .skipped }}}
{{- end }}
