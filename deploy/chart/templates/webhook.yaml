{{- if .Values.webhook.enabled }}
{{- $values := .Values.webhook }}
{{- $name := printf "%s-webhook" .Release.Name }}
{{- $clusterName := printf "%s:%s" .Release.Namespace $name }}
{{- $domain := printf "%s.%s.berth.dev" .Release.Name .Release.Namespace }}
{{- $labels := dict "app.kubernetes.io/name" "berth-webhook" "app.kubernetes.io/instance" .Release.Name }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels | toJson }}
{{- $skipped := concat (list "kube-system" .Release.Namespace) ($values.skippedNamespaces | default list | compact) | uniq | toJson }}
{{- $port := $values.port | default 10250 | int }}
{{- $args := list "webhook" (printf "--secure-port=%d" $port) }}
{{- $issued := and (.Values.certManager).enabled (print $name "-tls") }}
{{- if $issued }}
{{- $args = concat $args (list "--tls-cert-file=/tls/tls.crt" "--tls-private-key-file=/tls/tls.key") }}
{{- else }}
{{- $args = concat $args (list (printf "--certificate-secret=%s/%s" .Release.Namespace $name) (print "--webhook-configuration=" $domain)) }}
{{- end }}
{{- if not (kindIs "invalid" $values.imageTrust) }}{{ $args = append $args (printf "--image-trust=%v" $values.imageTrust) }}{{ end }}
{{- range .Values.profiles }}{{ $args = append $args (print "--scheduler-name=" .schedulerName) }}{{ end }}
{{- range $values.schedulerNames }}{{ $args = append $args (print "--scheduler-name=" .) }}{{ end }}
{{- if $values.githubSecret }}{{ $args = append $args "--github-secret-file=/github/secret" }}{{ end }}
{{- $found := dict }}
{{- if $issued }}
{{ include "berth.tls" (dict "root" . "secret" $issued "service" $name "labels" $labels) }}
{{- else }}
{{- $found = lookup "v1" "Secret" .Release.Namespace $name }}
# The webhook puts its certificate here, and gives the API server the CA. An upgrade keeps both as it finds them.
apiVersion: v1
kind: Secret
metadata: {{ $metadata }}
type: {{ $found.type | default "Opaque" }}
{{- with $found.data }}
data: {{ toJson . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ $metadata }}
rules:
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ $name | quote }}], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name | quote }}}
subjects:
- {kind: ServiceAccount, name: {{ $name | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
# Without this, the right to set the CA would let the webhook have every Secret sent to it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: {{ $domain | quote }}, labels: {{ toJson $labels }}}
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [admissionregistration.k8s.io]
      apiVersions: [v1]
      resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
      operations: [UPDATE]
  matchConditions:
  - name: webhook
    expression: request.userInfo.username == "system:serviceaccount:{{ $clusterName }}"
  validations:
  - expression: >-
      object.webhooks.size() == oldObject.webhooks.size() && object.webhooks.all(new, oldObject.webhooks.exists(old,
      {{- range list "rules" "namespaceSelector" "objectSelector" "matchConditions" "failurePolicy" "clientConfig.?service" "clientConfig.?url" }}
      new.?{{ . }} == old.?{{ . }} &&
      {{- end }}
      new.name == old.name))
    message: the webhook may not change what is sent to it, nor where
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: {{ $domain | quote }}, labels: {{ toJson $labels }}}
spec: {policyName: {{ $domain | quote }}, validationActions: [Deny]}
{{- end }}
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
{{- if not $issued }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ $domain | quote }}]
  verbs: [get, patch]
{{- end }}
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
    spec:
      serviceAccountName: {{ $name | quote }}
      priorityClassName: {{ $values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson $values.nodeSelector }}
      tolerations: {{ toJson $values.tolerations }}
      affinity: {{- include "berth.apart" $labels | nindent 8 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: webhook
        image: {{ include "berth.image" . }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args: {{ concat $args ($values.extraArgs | default list | compact) | toJson }}
        ports:
        - {name: admission, containerPort: {{ $port }}}
        - {name: github, containerPort: 10263}
        {{- include "berth.probes" (dict "port" "admission" "live" "/healthz" "ready" "/healthz") | nindent 8 }}
        lifecycle:
          preStop: {sleep: {seconds: 5}}  # Until the API servers have stopped calling it.
        resources: {{ toJson $values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        {{- if $issued }}
        - {name: tls, mountPath: /tls, readOnly: true}
        {{- end }}
        {{- if $values.githubSecret }}
        - {name: github, mountPath: /github, readOnly: true}
        {{- end }}
      volumes:
      {{- if $issued }}
      - {name: tls, secret: {secretName: {{ $issued | quote }}}}
      {{- end }}
      {{- if $values.githubSecret }}
      - {name: github, secret: {secretName: {{ $values.githubSecret | quote }}}}
      {{- end }}
{{- $hook := dict "name" $name "namespace" .Release.Namespace "authority" (dig "data" "ca.crt" "" $found) "skipped" $skipped }}
{{- $hookMetadata := dict "name" $domain "labels" $labels }}
{{- if $issued }}
{{- $_ := set $hookMetadata "annotations" (dict "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace $issued)) }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{ toJson $hookMetadata }}
webhooks:
- name: policies.berth.dev
  {{- include "berth.hook" (set $hook "path" "/mutate") | nindent 2 }}
  reinvocationPolicy: IfNeeded
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{ toJson $hookMetadata }}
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
