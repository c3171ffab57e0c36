{{- if .Values.webhook.enabled }}
{{- $values := .Values.webhook }}
{{- $name := printf "%s-webhook" .Release.Name }}
{{- $clusterName := printf "%s:%s" .Release.Namespace $name }}
{{- $domain := printf "%s.%s.berth.dev" .Release.Name .Release.Namespace }}
{{- $labels := dict "app.kubernetes.io/name" "berth-webhook" "app.kubernetes.io/instance" .Release.Name }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels | toJson }}
{{- $skipped := concat (list "kube-system" .Release.Namespace) $values.skippedNamespaces | uniq | toJson }}
{{- $tls := include "berth.certificate" (dict "secret" $name "service" $name "namespace" .Release.Namespace) | fromJson }}
{{- $args := list "webhook" "--tls-cert-file=/tls/tls.crt" "--tls-private-key-file=/tls/tls.key" }}
{{- if not (kindIs "invalid" $values.imageTrust) }}{{ $args = append $args (printf "--image-trust=%v" $values.imageTrust) }}{{ end }}
{{- range .Values.profiles }}{{ $args = append $args (print "--scheduler-name=" .schedulerName) }}{{ end }}
{{- range $values.schedulerNames }}{{ $args = append $args (print "--scheduler-name=" .) }}{{ end }}
{{- if $values.githubSecret }}{{ $args = append $args "--github-secret-file=/github/secret" }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {{ $metadata }}
type: kubernetes.io/tls
data: {{ toJson $tls }}
---
# The webhook cannot guard these namespaces, and trust rules must not keep its own pods from running.
apiVersion: berth.dev/v1alpha1
kind: SchedulingPolicy
metadata: {name: {{ $domain | quote }}, labels: {{ toJson $labels }}}
spec: {exemptNamespaces: {{ $skipped }}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $clusterName | quote }}, labels: {{ toJson $labels }}}
rules:
- {apiGroups: [berth.dev], resources: [imagetrusts, schedulingpolicies], verbs: [list, watch]}
- {apiGroups: [berth.dev], resources: [repositories], verbs: [get, list, watch{{ if $values.githubSecret }}, create, patch{{ end }}]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
# A Binding does not say what its pod runs.
- {apiGroups: [""], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $clusterName | quote }}, labels: {{ toJson $labels }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName | quote }}}
subjects:
- {kind: ServiceAccount, name: {{ $name | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: v1
kind: Service
metadata: {{ $metadata }}
spec:
  selector: {{ toJson $labels }}
  ports:
  - {name: admission, port: 443, targetPort: admission}
  {{- if $values.githubSecret }}
  - {name: github, port: 80, targetPort: github}
  {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ $metadata }}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {{ toJson $labels }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ $metadata }}
spec:
  replicas: {{ $values.replicas }}
  selector: {matchLabels: {{ toJson $labels }}}
  template:
    metadata:
      labels: {{ toJson $labels }}
      # A new CA reaches the API server at once, and a running pod's volume only at the kubelet's next sync.
      annotations: {checksum/certificate: {{ get $tls "tls.crt" | sha256sum | quote }}}
    spec:
      serviceAccountName: {{ $name | quote }}
      priorityClassName: {{ $values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson $values.nodeSelector }}
      tolerations: {{ toJson $values.tolerations }}
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {{ toJson $labels }}}}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: webhook
        image: {{ include "berth.image" . }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args: {{ concat $args $values.extraArgs | toJson }}
        ports:
        - {name: admission, containerPort: 10262}
        - {name: github, containerPort: 10263}
        readinessProbe:
          httpGet: {port: admission, path: /healthz, scheme: HTTPS}
        lifecycle:
          preStop: {sleep: {seconds: 5}}  # Until the API servers have stopped calling it.
        resources: {{ toJson $values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: tls, mountPath: /tls, readOnly: true}
        {{- if $values.githubSecret }}
        - {name: github, mountPath: /github, readOnly: true}
        {{- end }}
      volumes:
      - {name: tls, secret: {secretName: {{ $name | quote }}}}
      {{- if $values.githubSecret }}
      - {name: github, secret: {secretName: {{ $values.githubSecret | quote }}}}
      {{- end }}
{{- $hook := dict "name" $name "namespace" .Release.Namespace "authority" (get $tls "ca.crt") "skipped" $skipped }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: {{ $domain | quote }}, labels: {{ toJson $labels }}}
webhooks:
- name: policies.berth.dev
  {{- include "berth.hook" (set $hook "path" "/mutate") | nindent 2 }}
  reinvocationPolicy: IfNeeded
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: {{ $domain | quote }}, labels: {{ toJson $labels }}}
webhooks:
- name: guard.berth.dev
  {{- include "berth.hook" (set $hook "path" "/validate") | nindent 2 }}
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/ephemeralcontainers, pods/status], operations: [CREATE, UPDATE]}
  - {apiGroups: [""], apiVersions: [v1], resources: [bindings, pods/binding], operations: [CREATE]}
  - {apiGroups: [berth.dev], apiVersions: ["*"], resources: [imagetrusts, schedulingpolicies], operations: [CREATE, UPDATE]}
  matchConditions:
  # The chart makes that policy before the webhook runs.
  - name: is-not-the-charts-policy
    expression: request.kind.kind != "SchedulingPolicy" || object.metadata.?name.orValue("") != {{ $domain | quote }}
  # So that statuses and finalizers do not depend on the webhook.
  - name: bears-on-placement
    expression: >-
      request.operation != "UPDATE" || object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations[?"berth.dev/require"] != oldObject.metadata.?annotations[?"berth.dev/require"]
{{- end }}
