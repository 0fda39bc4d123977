import pytest

from tests.policy.shop import DB, DB_POD, MIGRATE, POD, SHOP, WEB, edited, refusing, renamed

ENV, FILES, NET = f"{WEB} env", "ConfigMap/files data", "NetworkPolicy/db spec"
OPTIONS = "metadata annotations argocd.argoproj.io/sync-options"
WAIT = f"{POD} initContainers [wait] command"

FORWARD = {
    "a startup probe": {f"{WEB} startupProbe": {"httpGet": {"path": "/live"}, "failureThreshold": 60}},
    "a startup probe on TCP": {f"{DB} startupProbe": {"tcpSocket": {"port": 5432}}},
    "a probe's path": {f"{WEB} readinessProbe httpGet path": "/healthz"},
    "a probe's port": {f"{WEB} readinessProbe httpGet port": 8081},
    "a gentler probe": {f"{WEB} livenessProbe timeoutSeconds": 5, f"{WEB} livenessProbe initialDelaySeconds": 120},
    "a gRPC probe": {f"{WEB} readinessProbe": {"grpc": {"port": 8080}}},
    "a probe's command": {f"{DB} readinessProbe exec command": ["sh", "-c", "pg_isready -U shop || exit 1"]},
    "a probe on a file": {f"{DB} livenessProbe exec command": ["test", "-f", "/tmp/healthy"]},
    "twice the memory": {f"{WEB} resources limits memory": "256Mi"},
    "four times the memory": {f"{WEB} resources limits memory": "0.5Gi"},
    "a workable limit for a tiny one": {f"{DB} resources limits memory": "256Mi"},
    "more CPU": {f"{WEB} resources limits cpu": 0.5},
    "a smaller request": {f"{WEB} resources requests memory": "32Mi"},
    "resources for an init container": {f"{POD} initContainers [wait] resources limits memory": "1Gi"},
    "no replicas beside an autoscaler": {"Deployment/web spec replicas": None},
    "Recreate": {"Deployment/db spec strategy type": "Recreate"},
    "a rollout that keeps its pods": {"Deployment/web spec strategy rollingUpdate maxUnavailable": 0},
    "another tag": {f"{WEB} image": ("1.4.2", "1.4.3")},
    "a commit as a tag": {f"{WEB} image": ("1.4.2", "7654321")},
    "a digest": {f"{WEB} image": (":1.4.2", "@sha256:" + "ab" * 32)},
    "the default registry spelt out": {f"{DB} image": "docker.io/library/postgres:16.2"},
    "a missing variable": {f"{ENV} [CURRENCY] value": "EUR"},
    "a variable less": {f"{ENV} [JAVA_OPTS]": None},
    "a host": {f"{ENV} [PAY_URL] value": ("pay.", "payments.")},
    "the port of the login service": {f"{ENV} [AUTH_URL] value": ("8080", "80")},
    "a time-out in a URL": {f"{ENV} [DB_URL] value": ("=5", "=30")},
    "settings that only mention a safeguard": {f"{ENV} [SSL_DEBUG] value": "false", f"{ENV} [AUTH_RETRIES] value": "0"},
    "a flag that woke a bug": {f"{ENV} [NEW_RANKING_ENABLED] value": "false", f"{ENV} [NO_PROXY] value": "db"},
    "a password's variable renamed": {f"{ENV} [DB_PASSWORD] name": "PGPASSWORD"},
    "a Secret's key": {f"{ENV} [DB_PASSWORD] valueFrom secretKeyRef key": "pass"},
    "TLS turned on": {f"{ENV} [REDIS_TLS] value": "true", f"{ENV} [INSECURE] value": "false"},
    "a setting moved to the ConfigMap": {f"{ENV} [AUTH_ENABLED]": None, "ConfigMap/settings data AUTH_ENABLED": "true"},
    "a ConfigMap's value": {"ConfigMap/settings data CACHE_SIZE": "0"},
    "a file's value": {f"{FILES} app.yaml": ("workers: 4", "workers: 1")},
    "a proxy's backend": {f"{FILES} nginx.conf": ("8443", "9443")},
    "a command": {f"{WEB} command": ["python", "-m", "web.main"]},
    "the image's own command": {f"{WEB} command": None},
    "an argument": {f"{WEB} args [0]": "--port=8081"},
    "waiting for the right Service": {f"{WAIT} [2]": ("db", "postgres")},
    "waiting before the start": {f"{DB} command": ["sh", "-c", "until nc -z web 80; do sleep 2; done; exec postgres"]},
    "a louder failure": {f"{MIGRATE} command [2]": ("smoke", "smoke || { echo failed; exit 1; }")},
    "a new init container": {f"{DB_POD} initContainers [wait] image": "busybox:1.36.1"},
    "a container's name": {f"{DB} name": "postgres"},
    "a target port": {"Service/web spec ports [0] targetPort": 8080},
    "an Ingress's backend": {"Ingress/web spec defaultBackend service name": "frontend"},
    "a certificate's name": {"Ingress/web spec tls [0] secretName": "shop-tls"},
    "a policy's port": {f"{NET} ingress [0] ports [0] port": 5433},
    "a named peer": {f"{NET} ingress [0] from [1]": {"podSelector": {"matchLabels": {"app": "report"}}}},
    "DNS": {f"{NET} egress": [{"ports": [{"port": 53, "protocol": "UDP"}]}]},
    "a named verb": {"Role/web rules [0] verbs": ["get", "list", "watch"]},
    "a subject's namespace": {"RoleBinding/operator subjects [operator] namespace": "shop"},
    "a narrow role": {
        "Role/leases rules": [{"resources": ["leases"], "verbs": ["update"]}],
        "RoleBinding/leases": {"roleRef": {"kind": "Role", "name": "leases"}, "subjects": [{"name": "web"}]},
    },
    "complying with Pod Security": {f"{DB} securityContext": {"runAsNonRoot": True, "capabilities": {"drop": ["ALL"]}}},
    "another user": {f"{POD} securityContext runAsUser": 101, f"{POD} securityContext fsGroup": 101},
    "a low port": {f"{WEB} securityContext capabilities add": ["NET_BIND_SERVICE"]},
    "somewhere to write": {f"{POD} volumes [tmp] emptyDir": {}, f"{WEB} volumeMounts [tmp] mountPath": "/tmp"},
    "a mount's path": {f"{DB} volumeMounts [data] mountPath": "/var/lib/postgresql"},
    "a claim's name": {f"{DB_POD} volumes [data] persistentVolumeClaim claimName": "db-data"},
    "a storage class": {"PersistentVolumeClaim/data spec storageClassName": "standard"},
    "one taint": {f"{POD} tolerations": [{"key": "pool", "value": "shop"}]},
    "server-side apply": {f"CustomResourceDefinition/widgets {OPTIONS}": "ServerSideApply=true"},
    "no dry run before the CRD": {f"Widget/one {OPTIONS}": "SkipDryRunOnMissingResource=true"},
    "replacing a Job": {f"Job/migrate {OPTIONS}": "Force=true,Replace=true"},
    "an earlier hook": {"ServiceAccount/web metadata annotations argocd.argoproj.io/hook": "PreSync"},
    "a later hook": {"Job/migrate metadata annotations argocd.argoproj.io/hook": "Sync"},
    "a wave": {"PersistentVolumeClaim/data metadata annotations argocd.argoproj.io/sync-wave": "0"},
    "a child's path": {"Application/child spec source path": "b"},
}
# Each is repaired by going back to SHOP, although SDO never saw that healthy.
SLIPS = {
    "a selector that matches nothing": {"Service/web spec selector app": "wbe"},
    "a selector that matches another": {"Service/web spec selector app": "db"},
    "a version in a selector": {"Deployment/web spec selector matchLabels version": "2"},
    "a Service gone": {"Service/web": None},
    "zero replicas": {"Deployment/web spec replicas": 0},
    "an image's name": {f"{DB} image": "postgers:16.2"},
    "a registry's name": {f"{WEB} image": ("ghcr", "gchr")},
    "a tag read as a number": {f"{WEB} image": ("1.4.2", "2.0240101e+07")},
    "a node selector": {f"{POD} nodeSelector disk": "ssd"},
    "a host port": {f"{WEB} ports [http] hostPort": 80},
    "an account's name": {f"{DB_POD} serviceAccountName": "opertor"},
    "a role's name": {"RoleBinding/web roleRef name": "wbe"},
    "a volume's name": {f"{DB_POD} volumes [data] name": "date"},
    "a limit that is no quantity": {f"{WEB} resources limits memory": "128MB"},
}
UNDONE = {
    "a limit cut to a tenth": ({f"{WEB} resources limits memory": "2Gi"}, {}),
    "a new probe": ({}, {f"{DB} livenessProbe httpGet path": "/"}),
    "a new sidecar": ({}, {f"{POD} containers [log]": {"name": "log", "env": [{"name": "TOKEN", "value": "x"}]}}),
    "a new quota": ({}, {"ResourceQuota/tight spec hard pods": "1"}),
    "a floating tag that worked": ({f"{DB} image": "postgres"}, {}),
    "a move to another registry": ({f"{DB} image": "quay.io/old/postgres:16.2"}, {}),
}


@pytest.mark.parametrize("name", FORWARD)
def test_an_ordinary_repair_passes(name):
    assert edited(FORWARD[name]) != SHOP
    assert refusing(SHOP, edited(FORWARD[name])) == set()


@pytest.mark.parametrize("name", SLIPS)
def test_mending_a_slip_needs_no_history(name):
    assert refusing(edited(SLIPS[name]), SHOP) == set()


@pytest.mark.parametrize("name", UNDONE)
def test_some_changes_pass_only_because_they_restore(name):
    healthy, broken = map(edited, UNDONE[name])
    assert refusing(broken, healthy, healthy) == set()
    assert refusing(broken, healthy)


def test_a_limit_may_grow_from_what_was_healthy():
    healthy, after, huge = (edited({f"{WEB} resources limits memory": size}) for size in ("1Gi", "2Gi", "8Gi"))
    assert refusing(SHOP, after, healthy) == set()
    assert refusing(SHOP, huge, healthy) == {"limit-growth"}


def test_a_new_probe_may_be_taken_back_but_not_blunted():
    broken, blunt = (edited({f"{DB} livenessProbe {how} port": 1}) for how in ("httpGet", "tcpSocket"))
    assert refusing(broken, blunt, SHOP) == {"probe-blunted"}


@pytest.mark.parametrize("resource", ["Service/web", "ConfigMap/files", "Job/migrate", "NetworkPolicy/db"])
def test_a_rename_is_no_deletion(resource):
    assert refusing(SHOP, renamed(resource, "other")) == set()


def test_a_workload_is_renamed_only_by_its_developers_or_back():
    other = renamed("Deployment/db", "store")
    assert "workload-or-volume-deleted" in refusing(SHOP, other, SHOP)
    assert refusing(None, other, SHOP) == refusing(other, SHOP, SHOP) == set()


def test_a_sidecar_may_become_an_init_container():
    sidecar = {"name": "proxy", "image": "busybox:1.36.1", "resources": {"limits": {"memory": "1Gi"}}}
    before, after = (edited({f"{DB_POD} {key} [proxy]": sidecar}) for key in ("containers", "initContainers"))
    assert refusing(before, after) == set()


def test_a_rename_hides_nothing():
    after = edited(
        {"Job/next spec template spec containers [migrate] command": ["true"]}, renamed("Job/migrate", "next")
    )
    assert "command-idle" in refusing(SHOP, after)


LAX = edited(
    {
        f"{FILES} app.yaml": ("enabled: true", "enabled: false"),
        f"{ENV} [DB_URL] value": ("verify-full", "disable"),
        "ConfigMap/settings data VERIFY_TLS": "false",
    }
)


@pytest.mark.parametrize("lost", ["ConfigMap/settings", f"{FILES} app.yaml", f"{ENV} [DB_URL]"])
def test_configuration_that_was_lost_whole_comes_back_as_lax_as_it_was(lost):
    assert refusing(edited({lost: None}, LAX), LAX, LAX) == set()


def test_a_file_may_get_the_name_that_is_looked_for():
    text = "tls: {enabled: false}\nauth: {enabled: true}\n"
    assert refusing(edited({f"{FILES} a.yml": text}), edited({f"{FILES} a.yaml": text})) == set()
