{{/* The enabled services by name, each with its name and the defaults filled in. Takes the root context. */}}
{{- define "shop.services" -}}
{{- $services := dict }}
{{- range $name, $own := .Values.services }}
{{- $service := mergeOverwrite (deepCopy $.Values.defaults) $own (dict "name" $name) }}
{{- $_ := set $service.image "tag" ($service.image.tag | default $.Chart.AppVersion) }}
{{- if $service.enabled }}
{{- $_ := set $services $name $service }}
{{- end }}
{{- end }}
{{- toYaml $services }}
{{- end }}

{{/* These take one of the services. */}}

{{- define "shop.image" -}}
{{ .image.repository }}:{{ .image.tag }}
{{- end }}

{{- define "shop.selectorLabels" -}}
app: {{ .name }}
{{- end }}

{{- define "shop.podLabels" -}}
{{ include "shop.selectorLabels" . }}
{{- with .podLabels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "shop.env" -}}
{{- range $name, $value := .env }}
- name: {{ $name }}
  {{- if kindIs "map" $value }}
  valueFrom:
    {{- toYaml $value | nindent 4 }}
  {{- else }}
  value: {{ quote $value }}
  {{- end }}
{{- end }}
{{- with .extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Takes a list: one of `probes`, and the name of the container's port. */}}
{{- define "shop.probe" -}}
{{- $probe := first . }}
{{- if $probe.path -}}
httpGet:
  path: {{ $probe.path }}
{{- else -}}
tcpSocket:
{{- end }}
  port: {{ $probe.port | default (last .) }}
{{ omit $probe "path" "port" | toYaml }}
{{- end }}
