"""References by name."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.inventory import Inventory
from bot.diagnosis.topology.workloads import Workload
from bot.domain.resources import ResourceId

RBAC = "rbac.authorization.k8s.io"
GATEWAY = "gateway.networking.k8s.io"
STORAGE_CLASS = ("storage.k8s.io", "StorageClass")

NameType = Literal[
    "account", "claim", "config", "gateway", "role", "route", "scales", "service-name", "storage-class", "subject"
]


class Name(NamedTuple):
    type: NameType
    field: Field
    wanted: ResourceId
    optional: bool = False
    keys: tuple[Field, ...] = ()
    """Those that a ConfigMap or Secret must hold."""
    port: Field | None = None
    """The one that a Service must have."""
    namespace: Field | None = None


def names(inventory: Inventory) -> Iterator[Name]:
    return (name for name in _all_names(inventory) if name.wanted.name)


def _all_names(inventory: Inventory) -> Iterator[Name]:
    for workload in inventory.workloads.values():
        yield from _of_workload(workload)
    for resource, root in inventory.roots.items():
        match resource[:2]:
            case ("", "PersistentVolumeClaim"):
                yield _storage_class(root)
            case ("autoscaling", "HorizontalPodAutoscaler") | ("keda.sh", "ScaledObject"):
                target = root.at("spec", "scaleTargetRef")
                group = (target.text("apiVersion") or "apps/v1").rpartition("/")[0].replace("extensions", "apps")
                yield _name("scales", target.at("name"), target.text("kind") or "Deployment", group)
            case ("networking.k8s.io" | "extensions", "Ingress"):
                yield from _of_ingress(root)
            case ("route.openshift.io", "Route"):
                yield _name("route", root.at("spec", "to", "name"), "Service")
            case ("networking.istio.io", "VirtualService"):
                yield from _of_virtual_service(root)
            case (group, kind) if group == GATEWAY and kind.endswith("Route"):
                yield from _of_route(root)
            case (group, kind) if group == RBAC and kind.endswith("Binding"):
                yield from _of_binding(root)


def _name(type_: NameType, field: Field, kind: str, group: str = "", namespace: str = "") -> Name:
    namespace = "" if kind in ("ClusterRole", "StorageClass") else namespace or field.resource.namespace
    return Name(type_, field, ResourceId(group, kind, namespace, field.text()))


def _of_workload(workload: Workload) -> Iterator[Name]:
    pod = workload.pod
    account = "serviceAccountName" if pod.text("serviceAccountName") else "serviceAccount"
    yield _name("account", pod.at(account), "ServiceAccount")
    yield _name("service-name", workload.root.at("spec", "serviceName"), "Service")
    for secret in pod.each("imagePullSecrets"):
        yield _name("config", secret.at("name"), "Secret")._replace(optional=True)
    claims = workload.root.each("spec", "volumeClaimTemplates")
    yield from map(_storage_class, claims)
    for container in workload.containers:
        for variable in container.each("env"):
            yield from _configs(variable.at("valueFrom"), "configMapKeyRef", "secretKeyRef")
        for source in container.each("envFrom"):
            yield from _configs(source, "configMapRef", "secretRef")
    replaced = {claim.text("metadata", "name") for claim in claims}
    for volume in pod.each("volumes"):
        if volume.text("name") not in replaced:
            yield from _of_volume(volume, workload)


def _of_volume(volume: Field, workload: Workload) -> Iterator[Name]:
    yield _name("claim", volume.at("persistentVolumeClaim", "claimName"), "PersistentVolumeClaim")
    mounts = [
        mount
        for container in workload.containers
        for mount in container.each("volumeMounts")
        if mount.text("name") == volume.text("name")
    ]
    files = tuple(mount.at("subPath") for mount in mounts if mount.text("subPath"))
    configs = [name._replace(keys=name.keys or files) for name in _configs(volume, "configMap", "secret")]
    for source in volume.each("projected", "sources"):
        configs += _configs(source, "configMap", "secret")
    # The kubelet does not set up a volume that nothing mounts.
    yield from (name._replace(optional=name.optional or not mounts) for name in configs)


def _configs(holder: Field, config_map_key: str, secret_key: str) -> Iterator[Name]:
    for key, kind in ((config_map_key, "ConfigMap"), (secret_key, "Secret")):
        if (source := holder.at(key)).value:
            name = _name("config", source.at("secretName" if source.text("secretName") else "name"), kind)
            keys = tuple(each.at("key") for each in (source, *source.each("items")) if each.text("key"))
            yield name._replace(optional=source.at("optional").value is True, keys=keys)


def _storage_class(claim: Field) -> Name:
    group, kind = STORAGE_CLASS
    return _name("storage-class", claim.at("spec", "storageClassName"), kind, group)


def _of_ingress(ingress: Field) -> Iterator[Name]:
    backends = [ingress.at("spec", "defaultBackend"), ingress.at("spec", "backend")]
    backends += (path.at("backend") for rule in ingress.each("spec", "rules") for path in rule.each("http", "paths"))
    for backend in backends:
        name, port = backend.at("serviceName"), backend.at("servicePort")
        if (service := backend.at("service")).value:
            name, port = service.at("name"), service.at("port", "name" if service.text("port", "name") else "number")
        if port.text() != "use-annotation":  # An action of the AWS load balancer, not a Service.
            yield _name("route", name, "Service")._replace(port=port)


def _of_route(route: Field) -> Iterator[Name]:
    for parent in route.each("spec", "parentRefs"):
        if parent.text("kind") in ("", "Gateway"):
            yield _name("gateway", parent.at("name"), "Gateway", GATEWAY, parent.text("namespace"))
    for rule in route.each("spec", "rules"):
        for backend in rule.each("backendRefs"):
            if backend.text("kind") in ("", "Service") and backend.text("group") in ("", "core"):
                name = _name("route", backend.at("name"), "Service", namespace=backend.text("namespace"))
                yield name._replace(port=backend.at("port"), optional=backend.number("weight") == 0)


def _of_virtual_service(root: Field) -> Iterator[Name]:
    for rule in (rule for protocol in ("http", "tcp", "tls") for rule in root.each("spec", protocol)):
        for route in rule.each("route"):
            if "." not in (host := route.at("destination", "host")).text():
                name = _name("route", host, "Service")
                yield name._replace(
                    port=route.at("destination", "port", "number"), optional=route.number("weight") == 0
                )


def _of_binding(binding: Field) -> Iterator[Name]:
    yield _name("role", binding.at("roleRef", "name"), binding.text("roleRef", "kind") or "Role", RBAC)
    for subject in binding.each("subjects"):
        if subject.text("kind") == "ServiceAccount":
            name = _name("subject", subject.at("name"), "ServiceAccount", namespace=subject.text("namespace"))
            yield name._replace(namespace=subject.at("namespace"))
