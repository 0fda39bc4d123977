{{- define "sdo.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ .Values.serviceAccount | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
