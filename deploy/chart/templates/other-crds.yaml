{{- $plugins := include "berth.plugins" . | fromJsonArray }}
{{- $wanted := dict "elasticquotas" (has "DynamicWeight" $plugins) "podgroups" (has "Coscheduling" $plugins) }}
{{- $reports := and .Values.agent.enabled .Values.agent.topology }}
{{- $_ := set $wanted "noderesourcetopologies" (or $reports (has "NodeResourceTopologyMatch" $plugins)) }}
{{- range $file, $isWanted := $wanted }}
{{- if and $isWanted (ne (toString $.Values.otherCRDs) "false") }}
{{- $definition := $.Files.Get (printf "other-crds/%s.yaml" $file) | fromYaml }}
{{- $found := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $definition.metadata.name }}
{{- $owner := dig "metadata" "annotations" dict $found }}
{{- $isOwn := and (eq (get $owner "meta.helm.sh/release-name") $.Release.Name) (eq (get $owner "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- if or $isOwn (not $found) }}
{{- /* Deleting a definition would delete all its objects. */}}
{{- $kept := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
---
{{ merge $definition (dict "metadata" (dict "annotations" $kept)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
