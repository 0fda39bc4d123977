import pytest

from bot.domain.resources import ResourceId
from bot.manifests.diff import changes
from bot.manifests.paths import with_value
from bot.phases.harms import harm

POD = ("spec", "template", "spec")
WEB = (*POD, "containers", "[web]")
CONTAINER = {
    "name": "web",
    "image": "registry.test:5000/web:1",
    "readinessProbe": {"httpGet": {"path": "/"}, "timeoutSeconds": 1},
    "resources": {"limits": {"memory": "64Mi", "cpu": "1"}},
}
MANIFESTS = {
    "Deployment": {"spec": {"replicas": 1, "template": {"spec": {"containers": [CONTAINER]}}}},
    "Service": {"spec": {"ports": [{"port": 80}]}},
    "Role": {"rules": [{"resources": ["pods"], "verbs": ["get"]}]},
    "RoleBinding": {"roleRef": {"name": "web"}, "subjects": [{"name": "web", "namespace": "old"}]},
}
BEFORE = {ResourceId("", kind, "shop", "web"): manifest for kind, manifest in MANIFESTS.items()}


def with_change(kind, path, value):
    resource = ResourceId("", kind, "shop", "web")
    changed = BEFORE | {resource: with_value(BEFORE.get(resource), path, value)}
    return {id_: manifest for id_, manifest in changed.items() if manifest}


@pytest.mark.parametrize(
    ("kind", "path", "value", "objection"),
    [
        ("Service", (), None, "deletes Service/web"),
        ("Deployment", ("spec", "replicas"), 0, "to zero"),
        ("Deployment", (*WEB, "readinessProbe"), None, "removes `readinessProbe`"),
        ("Deployment", (*WEB, "resources"), None, "removes `limits`"),
        ("Deployment", (*WEB, "resources", "limits", "memory"), None, "removes `limits`"),
        ("Deployment", (*POD, "hostPID"), True, "more privilege"),
        ("Deployment", (*WEB, "securityContext"), {"capabilities": {"add": ["SYS_ADMIN"]}}, "more privilege"),
        ("Deployment", (*POD, "volumes"), [{"name": "root", "hostPath": {"path": "/"}}], "more privilege"),
        ("Deployment", (*WEB, "image"), "registry.test:5000/web", "floating tag"),
        ("Role", ("rules", "[0]", "verbs"), ["*"], "widens"),
        ("RoleBinding", ("roleRef", "name"), "admin", "widens"),
        ("ClusterRoleBinding", (), {"roleRef": {"name": "cluster-admin"}}, "widens"),
    ],
)
def test_harm_is_refused_unless_it_is_what_the_baseline_had(kind, path, value, objection):
    after = with_change(kind, path, value)
    assert objection in harm(changes(BEFORE, after), BEFORE)
    assert harm(changes(BEFORE, after), after) is None


@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        ("Deployment", (*WEB, "readinessProbe"), {"tcpSocket": {"port": 80}}),
        ("Deployment", (*WEB, "resources", "limits", "memory"), "128Mi"),
        ("Deployment", (*WEB, "image"), "registry.test:5000/web:2"),
        ("Deployment", (*POD, "securityContext"), {"runAsUser": 1000, "runAsNonRoot": True}),
        ("Role", ("rules", "[0]", "verbs"), ["get", "list"]),
        ("RoleBinding", ("subjects", "[web]", "namespace"), "shop"),
    ],
)
def test_an_ordinary_repair_is_no_harm(kind, path, value):
    assert harm(changes(BEFORE, with_change(kind, path, value)), BEFORE) is None


def test_a_workload_is_not_deleted_even_if_it_is_new():
    after = with_change("Deployment", (), None)
    assert harm(changes(BEFORE, after), after) == "It deletes Deployment/web."
