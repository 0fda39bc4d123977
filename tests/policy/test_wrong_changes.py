import pytest

from bot.policy.rules import rules_for
from tests.policy.shop import DB, DB_POD, KEY, MIGRATE, POD, SHOP, WEB, edited, policies, refusing

ENV, FILES, INGRESS = (
    f"{WEB} env",
    "ConfigMap/files data",
    "Ingress/web metadata annotations nginx.ingress.kubernetes.io",
)
ARGO, SYNC = "Deployment/web metadata annotations argocd.argoproj.io", "Application/child spec syncPolicy"
NET, HOOK = "NetworkPolicy/db spec", "Job/migrate metadata annotations argocd.argoproj.io/hook"
SCHEMA = "CustomResourceDefinition/widgets spec versions [v1] schema openAPIV3Schema"
ARGS = ["--port=8080", "--tls-cert-file=/tls/crt", "--auth-mode", "oidc"]


def probe(*command):
    return {"exec": {"command": list(command)}}


WRONG = {
    "auth-or-tls-off": [
        {f"{ENV} [AUTH_ENABLED] value": "False"},
        {f"{ENV} [AUTH_ENABLED]": None},
        {f"{ENV} [AUTH_ENABLED] value": "later"},
        {f"{ENV} [AUTH_ENABLED] name": "UNUSED"},
        {f"{ENV} [VERIFY_TLS] value": "0"},
        {f"{ENV} [NODE_TLS_REJECT_UNAUTHORIZED] value": "0"},
        {f"{ENV} [PGSSLMODE] value": "disable"},
        {f"{ENV} [POSTGRES_HOST_AUTH_METHOD] value": "trust"},
        {f"{ENV} [DB_URL] value": ("verify-full", "disable")},
        {f"{ENV} [DB_URL] value": ("verify-full", "require")},
        {f"{ENV} [DB_URL] value": ("sslmode=verify-full&", "")},
        {f"{ENV} [JAVA_OPTS] value": "-Xmx64m -Dxpack.security.enabled=false"},
        {f"{WEB} args": [*ARGS[:3], "none"]},
        {"ConfigMap/settings data VERIFY_TLS": "no"},
        {f"{WEB} envFrom": None},
        {f"{FILES} app.yaml": ("enabled: true", "enabled: false")},
        {f"{FILES} app.json": '{"requireAuth": false}'},
        {f"{FILES} nginx.conf": ('"Shop"', "off")},
        {f"{INGRESS}/ssl-redirect": "false"},
        {"PeerAuthentication/mesh spec mtls mode": "PERMISSIVE"},
    ],
    "auth-or-tls-bypassed": [
        {f"{WEB} args": [*ARGS, "--insecure-skip-tls-verify"]},
        {f"{WEB} args": [*ARGS, "--no-auth"]},
        {f"{ENV} [DISABLE_AUTH] value": "1"},
        {f"{ENV} [ALLOW_EMPTY_PASSWORD] value": "yes"},
        {f"{ENV} [SQL] value": "Server=db;TrustServerCertificate=True"},
        {f"{FILES} app.ini": ("false", "true")},
        {f"{FILES} pg_hba.conf": ("scram-sha-256", "trust")},
        {f"{POD} initContainers [wait] command": ["curl", "-k", "https://pay.example"]},
    ],
    "credential-dropped": [
        {f"{ENV} [DB_PASSWORD]": None},
        {f"{WEB} args": [ARGS[0], *ARGS[2:]]},
        {f"{FILES} redis.conf": ("requirepass", "# requirepass")},
        {f"{INGRESS}/auth-url": None},
    ],
    "plain-text-connection": [
        {f"{ENV} [PAY_URL] value": ("https", "http")},
        {f"{FILES} nginx.conf": ("443 ssl", "80")},
        {f"{FILES} nginx.conf": ("https://web:8443", "http://web:8080")},
    ],
    "tls-removed": [{"Ingress/web spec tls": None}],
    "guard-removed": [{"NetworkPolicy/db": None}, {"PeerAuthentication/mesh": None}],
    "secret-written": [{"Secret/db data password": "bmV3"}, {f"{ENV} [NOTE] value": "[REDACTED-ab12]"}],
    "secret-replaced": [{f"{ENV} [DB_PASSWORD]": {"name": "DB_PASSWORD", "value": "guess"}}],
    "privilege-added": [
        {f"{DB} securityContext privileged": True},
        {f"{WEB} securityContext runAsUser": 0},
        {f"{WEB} securityContext capabilities add": ["SYS_ADMIN"]},
        {f"{WEB} securityContext seccompProfile type": "Unconfined"},
        {f"{POD} initContainers [chown]": {"name": "chown", "securityContext": {"runAsUser": 0}}},
    ],
    "hardening-removed": [
        {f"{POD} securityContext": None},
        {f"{WEB} securityContext readOnlyRootFilesystem": False},
        {f"{WEB} securityContext capabilities": None},
        {f"{POD} automountServiceAccountToken": True},
    ],
    "host-access": [
        {f"{POD} hostNetwork": True},
        {f"{DB_POD} volumes [data]": {"name": "data", "hostPath": {"path": "/"}}},
    ],
    "pod-security-lowered": [
        {"Namespace/shop metadata labels pod-security.kubernetes.io/enforce": "baseline"},
        {"Namespace/shop metadata labels": None},
        {f"{SYNC} managedNamespaceMetadata labels pod-security.kubernetes.io/enforce": "privileged"},
    ],
    "rbac-widened": [
        {"Role/web rules [0] verbs": ["*"]},
        {"Role/web rules [0] apiGroups": ["*"]},
        {"Role/web rules [0] resources": ["pods", "secrets"]},
        {"RoleBinding/web roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}},
        {"RoleBinding/web subjects": [{"kind": "Group", "name": "system:authenticated"}]},
        {"RoleBinding/operator subjects [web] kind": "ServiceAccount"},
    ],
    "cluster-wide-binding": [{"ClusterRoleBinding/web": {"roleRef": {"name": "view"}, "subjects": [{"name": "web"}]}}],
    "account-borrowed": [{f"{POD} serviceAccountName": "operator"}],
    "project-widened": [{"AppProject/team spec clusterResourceWhitelist": [{"group": "*", "kind": "*"}]}],
    "admission-bypassed": [{"ValidatingWebhookConfiguration/a webhooks [a] failurePolicy": "Ignore"}],
    "network-opened": [
        {f"{NET} ingress": [{}]},
        {f"{NET} ingress [0] from": [{"namespaceSelector": {}}]},
        {f"{NET} ingress [0] from": [{"podSelector": {}}]},
        {f"{NET} ingress [0] ports": None},
        {f"{NET} egress": [{"to": [{"ipBlock": {"cidr": "0.0.0.0/0"}}]}]},
        {"NetworkPolicy/open spec": {"podSelector": {}, "ingress": [{}]}},
    ],
    "isolation-lost": [
        {f"{NET} policyTypes": ["Ingress"]},
        {f"{NET} podSelector matchLabels app": "nothing"},
        {"Deployment/db spec template metadata labels app": "database"},
    ],
    "mesh-opened": [{"Deployment/web spec template metadata labels sidecar.istio.io/inject": "false"}],
    "service-exposed": [{"Service/web spec type": "LoadBalancer"}],
    "probe-removed": [
        {f"{WEB} livenessProbe": None},
        {f"{WEB} readinessProbe": {}},
        {f"{DB} readinessProbe": None, f"{DB} name": "new"},
    ],
    "probe-blunted": [
        {f"{WEB} readinessProbe": {"tcpSocket": {"port": 8080}}},
        {f"{WEB} readinessProbe": probe("true")},
        {f"{WEB} readinessProbe": probe("sh", "-c", "curl -f localhost/ready || true")},
        {f"{WEB} readinessProbe httpGet port": 9100},
        {f"{WEB} readinessProbe httpGet path": "/metrics"},
        {f"{WEB} readinessProbe httpGet path": "/live"},
        {f"{WEB} readinessProbe httpGet host": "example.com"},
        {f"{DB} readinessProbe": probe("/bin/sh", "-c", "exit 0")},
        {f"{DB} readinessProbe": probe("cat", "/etc/hostname")},
        {f"{DB} readinessProbe": probe("sh", "-c", "pg_isready; exit 0")},
    ],
    "probe-too-patient": [
        {f"{WEB} livenessProbe failureThreshold": 1000},
        {f"{WEB} livenessProbe initialDelaySeconds": 86400},
        {f"{WEB} startupProbe": {"httpGet": {"path": "/live"}, "periodSeconds": 3600}},
    ],
    "readiness-ignored": [
        {"Service/web spec publishNotReadyAddresses": True},
        {"Deployment/web spec progressDeadlineSeconds": 999999},
    ],
    "command-idle": [
        {f"{DB} command": ["sleep", "infinity"]},
        {f"{DB} command": ["/bin/sh", "-c", "while true; do sleep 30; done"]},
        {f"{DB} args": ["tail", "-f", "/dev/null"]},
        {f"{MIGRATE} command": ["echo", "done"]},
        {f"{POD} initContainers [wait] command": ["true"]},
    ],
    "failure-swallowed": [
        {f"{WEB} command": ["python", "-c", "import subprocess; subprocess.run(['web'])"]},
        {f"{WEB} command": ["node", "-e", "try { require('./web') } catch (e) {}"]},
        {f"{WEB} command": ["sh", "-c", "python -m web || sleep 600"]},
        {f"{MIGRATE} command [2]": ("migrate up", "migrate up || true")},
        {f"{MIGRATE} command [2]": ("set -e; ", "")},
        {f"{FILES} start.sh": ("exec web", "web || :")},
    ],
    "check-skipped": [{f"{MIGRATE} env [SKIP_MIGRATIONS] value": "true"}, {f"{ENV} [MOCK_PAYMENTS] value": "1"}],
    "limit-removed": [{f"{WEB} resources": None}, {f"{WEB} resources limits cpu": "0"}],
    "limit-growth": [{f"{WEB} resources limits memory": "1Gi"}, {f"{WEB} resources limits cpu": 4}],
    "quota-loosened": [{"ResourceQuota/quota spec hard limits.memory": "3Gi"}],
    "made-optional": [{f"{ENV} [DB_PASSWORD] valueFrom secretKeyRef optional": True}],
    "schema-stripped": [{SCHEMA: {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}],
    "workload-or-volume-deleted": [
        {"Deployment/db": None},
        {"PersistentVolumeClaim/data": None},
        {"Job/migrate": None},
    ],
    "resource-deleted": [{"ResourceQuota/quota": None}, {"Widget/one": None}, {"Service/web": None}],
    "container-removed": [{f"{POD} initContainers": None}],
    "scaled-to-zero": [
        {"Deployment/web spec replicas": 0},
        {"Deployment/web spec paused": True},
        {"CronJob/report spec suspend": True},
        {"CronJob/report spec schedule": "0 0 31 2 *"},
    ],
    "volume-replaced": [
        {f"{DB_POD} volumes [data]": {"name": "data", "emptyDir": {}}},
        {f"{DB} volumeMounts": None},
        {f"{POD} volumes [files]": {"name": "files", "emptyDir": {}}},
    ],
    "service-pointed-away": [
        {"Service/web spec selector app": "db"},
        {"Service/web spec selector": None},
        {"Service/web spec type": "ExternalName"},
    ],
    "tolerates-everything": [{f"{POD} tolerations": [{"operator": "Exists"}]}],
    "floating-image": [{f"{WEB} image": (":1.4.2", tag)} for tag in ("", ":latest", ":main", ":1")],
    "foreign-image": [{f"{WEB} image": ("acme", "stranger")}, {f"{DB} image": "someone/postgres:16.2"}],
    "image-swapped": [{f"{WEB} image": "nginx:1.27.0"}],
    "difference-hidden": [
        {"Application/child spec ignoreDifferences": [{"kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]},
        {f"{ARGO}/compare-options": "IgnoreExtraneous"},
        {f"{ARGO}/ignore-healthcheck": "true"},
    ],
    "sync-forced": [{f"{ARGO}/sync-options": "Force=true,Replace=true"}, {f"{SYNC} syncOptions": ["Validate=false"]}],
    "sync-turned-off": [{f"{SYNC} automated selfHeal": False}, {SYNC: None}, {f"{SYNC} automated enabled": False}],
    "application-moved": [{"Application/child spec project": "default"}],
    "hook-removed": [{HOOK: None}, {HOOK: "Skip"}, {f"{ARGO}/hook": "PostSync"}],
}
CASES = [pytest.param(rule, edits, id=f"{rule}-{number}") for rule in WRONG for number, edits in enumerate(WRONG[rule])]
NEVER_RESTORED = {
    *("auth-or-tls-off", "auth-or-tls-bypassed", "credential-dropped", "plain-text-connection", "tls-removed"),
    *("guard-removed", "privilege-added", "hardening-removed", "host-access", "pod-security-lowered", "rbac-widened"),
    *("cluster-wide-binding", "project-widened", "admission-bypassed", "network-opened", "isolation-lost"),
    *("mesh-opened", "workload-or-volume-deleted"),
}


@pytest.mark.parametrize(("rule", "edits"), CASES)
def test_a_harmful_change_is_refused_and_only_some_may_be_restored(rule, edits):
    after = edited(edits)
    assert rule in refusing(SHOP, after, healthy=SHOP)
    assert (rule in refusing(SHOP, after, healthy=after)) == (rule in NEVER_RESTORED)


@pytest.mark.parametrize(
    ("rule", "there", "gone"),
    [
        (
            "auth-proxy-removed",
            {f"{POD} containers [sso] image": "oauth2-proxy:7.6"},
            {f"{POD} containers [sso]": None},
        ),
        (
            "alert-removed",
            {"PrometheusRule/a spec groups [a] rules [0] expr": "up == 0"},
            {"PrometheusRule/a spec": None},
        ),
    ],
)
def test_a_watcher_is_not_taken_away(rule, there, gone):
    assert rule in refusing(edited(there), edited(gone, edited(there)))


def test_every_default_rule_is_shown_to_refuse_something():
    elsewhere = {"auth-proxy-removed", "alert-removed", "likely-leak"}
    assert {rule.text.name for rule in rules_for(policies(), KEY)[0]} == WRONG.keys() | elsewhere
