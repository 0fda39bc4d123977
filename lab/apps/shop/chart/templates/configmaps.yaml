apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-settings
data:
  {{- range $key, $value := .Values.settings }}
  {{ $key }}: {{ quote $value }}
  {{- end }}
{{- if .Values.products.create }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: catalog-products
data:
  {{- (.Files.Glob "files/products.json").AsConfig | nindent 2 }}
{{- end }}
