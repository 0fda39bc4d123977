"""References by address: who calls which Service."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bot.diagnosis.topology.addresses import Address, addresses, port_setting_of
from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.inventory import Inventory
from bot.diagnosis.topology.names import Name
from bot.diagnosis.topology.workloads import Workload, command_line, is_headless, service_port, variables
from bot.domain.resources import ResourceId

_NO_SERVICE = frozenset(
    {"localhost", "kubernetes", "kube-dns", "true", "false", "none", "null", "auto", "all", "any", "default"}
)


class Call(NamedTuple):
    field: Field
    address: Address
    wanted: ResourceId | None
    """The Service that the host spells; None for a host outside the cluster."""
    pod: str
    """The first label of `pod.service`."""
    callers: Sequence[Workload]
    """Those that are given the address. If it is in a ConfigMap, not all of them need use it."""
    port_field: Field | None = None
    """Where the port has a setting of its own."""

    @property
    def port(self) -> int | None:
        return self.port_field.number() if self.port_field else self.address.port or self.address.default_port

    @property
    def is_in_file(self) -> bool:
        """Files hold examples, and sections that are switched off."""
        return self.field.resource.kind == "ConfigMap" and self.field.text().find("\n", 0, -1) >= 0


def calls(inventory: Inventory, names: Sequence[Name]) -> Iterator[Call]:
    for workload in inventory.workloads.values():
        aliases = {host for alias in workload.pod.each("hostAliases") for host in alias.texts("hostnames")}
        for container in workload.containers:
            environment = {name: variable.at("value") for name, variable in variables(container).items()}
            for settings in (list(environment.items()), _flags(container)):
                found = calls_in(settings, [workload], inventory)
                yield from (call for call in found if call.address.host not in aliases)
    readers = _readers(inventory, names)
    for config_map in inventory.all("", "ConfigMap"):
        for call in calls_in(list(config_map.entries("data").items()), [], inventory):
            key = call.field.path[-1]
            of_all = [each for each in readers.get((config_map.resource, ""), ()) if key not in each.variable_names]
            yield call._replace(callers=list(dict.fromkeys([*of_all, *readers.get((config_map.resource, key), ())])))


def calls_in(
    settings: Sequence[tuple[str, Field]], callers: Sequence[Workload], inventory: Inventory
) -> Iterator[Call]:
    by_name = {name.lower(): field for name, field in settings}
    for name, field in settings:
        for address in addresses(name, field.text()):
            wanted, pod = _service_of(address.host, field.resource.namespace, inventory)
            if address.host.partition(".")[0] in _NO_SERVICE or not (wanted or address.is_certain):
                continue
            service = inventory.get(wanted) if wanted else None
            is_complete = address.port or (service and service_port(service, address.default_port or 0))
            port_field = None if is_complete else by_name.get(port_setting_of(name) or "")
            yield Call(field, address, wanted, pod, callers, port_field)


def _flags(container: Field) -> list[tuple[str, Field]]:
    """Each word of the command line, named after the flag before it."""
    words = command_line(container)
    before = ["", *(word.text() for word in words)]
    return [
        (flag.lstrip("-") if flag.startswith("-") and "=" not in flag and " " not in flag else "", word)
        for flag, word in zip(before, words, strict=False)
    ]


def _readers(inventory: Inventory, names: Sequence[Name]) -> Mapping[tuple[ResourceId, str], list[Workload]]:
    """By ConfigMap and key. Under the empty key are those that take the whole."""
    readers = defaultdict(list)
    for name in names:
        if name.type == "config" and (source := inventory.get(name.wanted)):
            for key in [key.text() for key in name.keys] or [""]:
                readers[source.resource, key].append(inventory.workloads[name.field.resource])
    return readers


def _service_of(host: str, namespace: str, inventory: Inventory) -> tuple[ResourceId | None, str]:
    """With the pod's name, as the cluster's search domains would complete the host."""

    def service(name: str, within: str = namespace) -> ResourceId:
        return ResourceId("", "Service", within, name)

    def has_pod_names(candidate: ResourceId) -> bool:
        return (found := inventory.get(candidate)) is not None and is_headless(found)

    match host.split("."):
        case [name]:
            return service(name), ""
        case [name, within, "svc", *domain] if domain[:1] != ["clusterset"]:
            return service(name, within), ""
        case [pod, name, within, "svc", *domain] if domain[:1] != ["clusterset"]:
            return service(name, within), pod
        case [pod, name] if has_pod_names(service(name)) and not inventory.get(service(pod, name)):
            return service(name), pod
        case [name, within] if within in inventory.namespaces:
            return service(name, within), ""
        case [pod, name, within] if has_pod_names(service(name, within)):
            return service(name, within), pod
        case [pod, name] if pod.rpartition("-")[2].isdecimal() and "-" in name:
            return service(name), pod
    return None, ""
