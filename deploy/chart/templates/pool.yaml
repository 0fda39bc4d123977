{{- $pool := .Values.pool }}
{{- if $pool.enabled }}
{{- range until (int $pool.size) }}
{{- $namespace := printf "%s-%d" $pool.prefix (add1 .) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  labels:
    sdo-bot/pool: {{ $pool.prefix | quote }}
    pod-security.kubernetes.io/enforce: baseline
  annotations:
    sdo-bot/image: {{ $pool.image | quote }}
    sdo-bot/witness: {{ $pool.prefix }}-witness
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: sdo-seal, namespace: {{ $namespace }}}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [podSelector: {}]
  egress:
    - to: [podSelector: {}]
    - to: {{ toJson $pool.dns }}
      ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
---
# Only requests are counted. A quota on limits would force small ones on containers that have none in production.
apiVersion: v1
kind: ResourceQuota
metadata: {name: sdo, namespace: {{ $namespace }}}
spec:
  hard:
    requests.cpu: {{ $pool.quota.cpu | quote }}
    requests.memory: {{ $pool.quota.memory }}
    requests.storage: {{ $pool.quota.storage }}
    pods: {{ $pool.quota.pods | quote }}
    persistentvolumeclaims: {{ $pool.quota.claims | quote }}
    services: "100"
    configmaps: "200"
    secrets: "200"
    services.nodeports: "0"
    services.loadbalancers: "0"
---
# Anti-affinity towards other namespaces would keep their pods off a node.
apiVersion: v1
kind: ResourceQuota
metadata: {name: sdo-affinity, namespace: {{ $namespace }}}
spec:
  hard: {pods: "0"}
  scopeSelector:
    matchExpressions:
      - {scopeName: CrossNamespacePodAffinity, operator: Exists}
---
# No CPU limit, and a memory limit that no admissible request exceeds: nothing is throttled or killed for being here.
apiVersion: v1
kind: LimitRange
metadata: {name: sdo, namespace: {{ $namespace }}}
spec:
  limits:
    - type: Container
      defaultRequest: {cpu: 1m, memory: 4Mi}
      default: {memory: {{ $pool.quota.memory }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: sdo, namespace: {{ $namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $.Release.Name }}-rehearser}
{{ include "sdo.subjects" $ }}
{{- end }}
{{- end }}
