{{- if .Values.pool.enabled }}
{{- range $name, $spec := tpl (.Files.Get "files/admission.yaml") . | fromYaml }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $.Values.pool.prefix }}-{{ $name }}
spec:
  failurePolicy: Fail
  {{- toYaml $spec | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $.Values.pool.prefix }}-{{ $name }}
spec:
  policyName: {{ $.Values.pool.prefix }}-{{ $name }}
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels:
        sdo-bot/pool: {{ $.Values.pool.prefix | quote }}
{{- end }}
{{- end }}
