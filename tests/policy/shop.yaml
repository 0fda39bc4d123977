apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      initContainers:
        - name: wait
          image: busybox:1.36.1
          command: [sh, -c, "until nc -z db 5432; do sleep 1; done"]
      containers:
        - name: web
          image: ghcr.io/acme/web:1.4.2
          command: [python, -m, web]
          args: [--port=8080, --tls-cert-file=/tls/crt, --auth-mode, oidc]
          ports: [{name: http, containerPort: 8080}]
          envFrom: [{configMapRef: {name: settings}}]
          env:
            - {name: AUTH_ENABLED, value: "true"}
            - {name: AUTH_URL, value: "http://login:8080"}
            - {name: DB_URL, value: "postgres://db/shop?sslmode=verify-full&connect_timeout=5"}
            - {name: PAY_URL, value: "https://pay.example/v1"}
            - {name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
            - {name: JAVA_OPTS, value: -Xmx64m}
          readinessProbe: {httpGet: {path: /ready, port: http}}
          livenessProbe: {httpGet: {path: /live, port: http}}
          resources: {requests: {memory: 64Mi}, limits: {memory: 128Mi, cpu: 200m}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: files, mountPath: /etc/web}]
        - {name: metrics, image: ghcr.io/acme/exporter:2.0.0, ports: [{containerPort: 9100}]}
      volumes: [{name: files, configMap: {name: files}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: db}
spec:
  template:
    metadata: {labels: {app: db}}
    spec:
      serviceAccountName: operator
      containers:
        - name: db
          image: postgres:16.2
          readinessProbe: {exec: {command: [pg_isready]}}
          resources: {limits: {memory: 16Mi}}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PreSync}}
spec:
  template:
    spec:
      containers: [{name: migrate, image: ghcr.io/acme/web:1.4.2, command: [sh, -c, "set -e; migrate up; smoke"]}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: 0 3 * * *
  jobTemplate: {spec: {template: {spec: {containers: [{name: report, image: ghcr.io/acme/report:1.0.0}]}}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {VERIFY_TLS: "true", CACHE_SIZE: "100"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: files}
data:
  app.yaml: |
    server:
      tls:
        enabled: true
      workers: 4
  app.ini: |
    [auth.anonymous]
    enabled = false
  redis.conf: |
    port 6379
    requirepass from-the-vault
  nginx.conf: |
    server {
      listen 443 ssl;
      location / { auth_basic "Shop"; proxy_pass https://web:8443; }
    }
  pg_hba.conf: |
    # Who may connect.
    host all all 10.0.0.0/8 scram-sha-256
  start.sh: |
    set -eu
    exec web
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: fast}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: b2xk}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {limits.memory: 2Gi}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, annotations: {nginx.ingress.kubernetes.io/auth-url: "https://sso.example/check"}}
spec: {tls: [{hosts: [shop.example], secretName: tls}], defaultBackend: {service: {name: web}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: db}
spec:
  podSelector: {matchLabels: {app: db}}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{podSelector: {matchLabels: {app: web}}}], ports: [{port: 5432}]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: web}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web}
roleRef: {kind: Role, name: web}
subjects: [{kind: ServiceAccount, name: web, namespace: shop}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: operator}
roleRef: {kind: ClusterRole, name: admin}
subjects: [{kind: ServiceAccount, name: operator, namespace: old}]
---
{apiVersion: security.istio.io/v1, kind: PeerAuthentication, metadata: {name: mesh}, spec: {mtls: {mode: STRICT}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets}
spec: {versions: [{name: v1, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, spec: {size: 1}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: team}, spec: {sourceRepos: [a]}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: child}
spec: {project: team, source: {path: a}, syncPolicy: {automated: {selfHeal: true}}}
