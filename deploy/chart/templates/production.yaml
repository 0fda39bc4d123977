{{- if .Values.production.enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-reader
rules:
  # RBAC cannot say "all but Secrets", so the core group is spelled out.
  - apiGroups: [""]
    verbs: [get, list, watch]
    resources:
      - configmaps
      - endpoints
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - pods/log
      - resourcequotas
      - serviceaccounts
      - services
  - apiGroups: [argoproj.io]
    verbs: [get, list, watch]
    resources: [applications, applicationsets, appprojects, rollouts]
  - apiGroups:
      - apiextensions.k8s.io
      - apps
      - autoscaling
      - batch
      - discovery.k8s.io
      - events.k8s.io
      - networking.k8s.io
      - policy
      - rbac.authorization.k8s.io
      - storage.k8s.io
      {{- range .Values.production.apiGroups }}
      - {{ quote . }}
      {{- end }}
    verbs: [get, list, watch]
    resources: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}-reader}
{{ include "sdo.subjects" . }}
{{- end }}
