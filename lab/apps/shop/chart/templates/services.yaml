{{- range include "shop.services" . | fromYaml }}
{{- if .service.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .name }}
spec:
  selector:
    {{- include "shop.selectorLabels" . | nindent 4 }}
    {{- with .service.extraSelector }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  ports:
    - name: {{ .port.name }}
      port: {{ .service.port }}
      targetPort: {{ .service.targetPort | default .port.name }}
{{- end }}
{{- end }}
