"""Small manifests, and a cluster that holds some."""

from bot.diagnosis.topology import findings
from bot.domain.errors import PermanentError
from bot.manifests.diff import value_at
from bot.manifests.identity import by_identity
from bot.manifests.paths import with_value

_API_VERSIONS = {
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "HTTPRoute": "gateway.networking.k8s.io/v1",
    "Ingress": "networking.k8s.io/v1",
    "NetworkPolicy": "networking.k8s.io/v1",
    "PodDisruptionBudget": "policy/v1",
    "Role": "rbac.authorization.k8s.io/v1",
    "RoleBinding": "rbac.authorization.k8s.io/v1",
    "ServiceMonitor": "monitoring.coreos.com/v1",
    "StorageClass": "storage.k8s.io/v1",
}


def resource(kind, name, *, api=None, labels=None, namespace=None, **fields):
    metadata = {"name": name, "labels": labels, "namespace": namespace}
    return {"apiVersion": api or _API_VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata, **fields}


def container(name="main", *, port=8080, env=None, **fields):
    pairs = env.items() if isinstance(env, dict) else env or []
    variables = [{"name": key, "valueFrom" if isinstance(value, dict) else "value": value} for key, value in pairs]
    ports = [{"name": "http", "containerPort": port}] if port else []
    return {"name": name, "image": "shop:1", "ports": ports, "env": variables, **fields}


def workload(name, *, kind="Deployment", labels=None, spec=None, pod=None, **fields):
    template = {
        "metadata": {"labels": labels or {"app": name}},
        "spec": {"containers": [container(**fields)], **(pod or {})},
    }
    return resource(kind, name, spec={"selector": {"matchLabels": {"app": name}}, "template": template, **(spec or {})})


def service(name, *, selector=None, port=80, target="http", **spec):
    ports = [{"name": "web", "port": port, "targetPort": target}]
    return resource(
        "Service", name, labels={"app": name}, spec={"selector": selector or {"app": name}, "ports": ports, **spec}
    )


def served(name, **fields):
    return [workload(name, **fields), service(name)]


def running(name, *, labels=None, ready=True, **fields):
    status = {"conditions": [{"type": "Ready", "status": str(ready)}]}
    spec = {"containers": [container(**fields)]}
    return resource("Pod", f"{name}-x7k2p", labels=labels or {"app": name}, spec=spec, status=status)


def rendered(*manifests):
    return by_identity([each for item in manifests for each in (item if isinstance(item, list) else [item])], "shop")


class Cluster:
    def __init__(self, *manifests, forbidden=()):
        self._objects, self._forbidden = rendered(*manifests), forbidden
        self.asked = []

    def objects(self, group, kind, namespace):
        self.asked.append(kind)
        if kind in self._forbidden:
            raise PermanentError("forbidden")
        return [
            with_value(manifest, ("metadata", "namespace"), each.namespace)
            for each, manifest in self._objects.items()
            if each[:2] == (group, kind) and namespace in ("", each.namespace)
        ]


def verdicts(*manifests, cluster=None):
    return [f"{finding.severity} {finding.rule}" for finding in findings(rendered(*manifests), cluster)]


def cure(*manifests):
    """The first finding's fix as text, once it is seen to leave no finding."""
    rendering = rendered(*manifests)
    fix = findings(rendering)[0].fix
    assert value_at(rendering, fix.resource, fix.path) == fix.old
    assert findings({**rendering, fix.resource: with_value(rendering[fix.resource], fix.path, fix.new)}) == []
    return f"{fix.resource} {fix.short_field} = {fix.new}"
