"""Who may reach what: Services, RBAC and NetworkPolicies, one permission at a time."""

from collections.abc import Iterator
from itertools import product

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.selectors import Selector
from bot.domain.values import Json
from bot.policy.subjects.pods import directions
from bot.policy.subjects.scene import Scene, Subject

NO_SERVICE: Json = {"type": "", "selects": False, "backends": []}


def services(scene: Scene) -> Iterator[Subject]:
    for service in scene.of_kind("Service"):
        id_, labels = service.resource, service.labels("spec", "selector")
        backends = scene.selected(Selector.equal_to(labels), id_.namespace) if labels else []
        value = {
            "type": service.text("spec", "type") or "ClusterIP",
            "selects": bool(labels),
            "backends": sorted({pod.id.name for pod in backends}),
        }
        namesakes = [pod.id.name for pod in scene.pods if pod.id.name == id_.name]
        yield Subject((id_, ""), "", value, {"namesakes": namesakes})


def grants(scene: Scene) -> Iterator[Subject]:
    """A subject goes without its namespace, so that correcting that grants nothing new."""
    for role in scene.of_kind("Role", "ClusterRole"):
        for right in _rights(role):
            yield _grant(role, right | {"to": "", "everywhere": False})
    for binding in scene.of_kind("RoleBinding", "ClusterRoleBinding"):
        kind, name = binding.text("roleRef", "kind") or "Role", binding.text("roleRef", "name")
        bound = scene.named(kind, "" if kind == "ClusterRole" else binding.resource.namespace, name)
        rights = list(_rights(bound)) if bound else [{"verb": "", "resource": "", "names": [], "role": name}]
        everywhere = binding.resource.kind == "ClusterRoleBinding"
        for subject, right in product(binding.each("subjects"), rights):
            yield _grant(binding, right | {"to": subject.text("name"), "everywhere": everywhere})


def _rights(role: Field) -> Iterator[Json]:
    for rule in role.each("rules"):
        resources = rule.texts("resources") + rule.texts("nonResourceURLs")
        for verb, resource in product(rule.texts("verbs"), resources):
            named = f"*/{resource}" if "*" in rule.texts("apiGroups") else resource
            yield {"verb": verb, "resource": named, "names": rule.texts("resourceNames"), "role": ""}
    if role.entries("aggregationRule"):
        yield {"verb": "", "resource": "", "names": [], "role": str(role.at("aggregationRule").value)}


def _grant(source: Field, grant: Json) -> Subject:
    what = "a role that is defined elsewhere" if grant["role"] else f"`{grant['verb']} {grant['resource']}`"
    return Subject((source.resource, ""), what, grant, key=repr(grant))


def openings(scene: Scene) -> Iterator[Subject]:
    for policy in scene.of_kind("NetworkPolicy"):
        for direction in directions(policy):
            for rule in policy.each("spec", direction.lower()):
                peers = rule.each("from" if direction == "Ingress" else "to") or [rule.at("anyone")]
                for peer, port in product(peers, rule.each("ports") or [rule.at("any")]):
                    opening = {"direction": direction, **_peer(peer), "port": _port(port)}
                    yield Subject((policy.resource, ""), direction.lower(), opening, key=repr(opening))


def _peer(peer: Field) -> Json:
    return {
        "pods": _chosen(peer.at("podSelector")) or "*",
        "namespaces": _chosen(peer.at("namespaceSelector")) or ("" if peer.entries() else "*"),
        "cidr": peer.text("ipBlock", "cidr"),
        "excepting": peer.texts("ipBlock", "except"),
    }


def _chosen(selector: Field) -> str:
    """`*` unless it names a value: `Exists` and `NotIn` take in nearly everything."""
    if selector.value is None:
        return ""
    chosen = Selector.of(selector)
    return str(chosen) if chosen.pairs or any(operator == "In" for _, operator, _ in chosen.expressions) else "*"


def _port(port: Field) -> str:
    return "-".join(filter(None, (port.text("port"), port.text("endPort")))) or "*"
