{{- if and (.Values.certManager).enabled (not .Values.certManager.issuerRef) }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "berth.metadata" . | nindent 2 }}
spec: {selfSigned: {}}
{{- end }}
