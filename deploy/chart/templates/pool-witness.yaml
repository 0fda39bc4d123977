{{- if .Values.pool.enabled }}
{{- $namespace := printf "%s-witness" .Values.pool.prefix }}
# The canary's control: a pod outside the seal, which is Ready only while both of the canary's targets answer.
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: witness, namespace: {{ $namespace }}}
spec:
  selector:
    matchLabels: {app: witness}
  template:
    metadata:
      labels: {app: witness}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: witness
          image: {{ .Values.pool.image | quote }}
          command: [python3, -c, {{ .Files.Get "files/witness.py" | quote }}]
          ports:
            - containerPort: 8080
          startupProbe:
            httpGet: {port: 8080}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {port: 8080}
            periodSeconds: 5
            timeoutSeconds: 4
            failureThreshold: 2
          resources:
            requests: {cpu: 1m, memory: 24Mi}
            limits: {memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
# Open to everyone, so that only the seal can stop the canary.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: open, namespace: {{ $namespace }}}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress: [{}]
  egress: [{}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: sdo, namespace: {{ $namespace }}}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: sdo, namespace: {{ $namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sdo}
{{ include "sdo.subjects" . }}
{{- end }}
