{{- if .Values.pool.enabled }}
# Bound in each namespace of the pool, never in the whole cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-rehearser
rules:
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, pods, serviceaccounts, services]
    verbs: &all [get, list, watch, create, patch, delete, deletecollection]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: *all
  - apiGroups: [batch]
    resources: [jobs]
    verbs: *all
  # Stand-ins are written and never read.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch, deletecollection]
  - apiGroups: [apps]
    resources: [controllerrevisions, replicasets]
    verbs: [get, list, watch, deletecollection]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [sdo]
    verbs: [get, create, patch]
  - apiGroups: [""]
    resources: [endpoints, limitranges, pods/log, resourcequotas]
    verbs: &read [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: *read
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: *read
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: *read
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: *read
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: *read
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-pool-finder
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}-pool-finder
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}-pool-finder}
{{ include "sdo.subjects" . }}
{{- end }}
