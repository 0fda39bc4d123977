"""Components from rendered manifests."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from bot.diagnosis.topology import Topology, flaws
from bot.diagnosis.topology.calls import Call
from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.workloads import Workload, command_line, target_of, variables
from bot.domain.resources import FieldPath, Rendering, ResourceId
from bot.knowledge.architecture.components import Component, Dependency, Setting

Locate = Callable[[ResourceId, FieldPath], str | None]
Mentions = Callable[[Component, str], bool]
_ONE_OFF = ("Job", "CronJob", "Pod")


class Workloads:
    def __init__(self, rendering: Rendering, locate: Locate) -> None:
        self._topology, self._locate = Topology(rendering), locate
        self._flaws = [flaw for flaw in flaws(rendering) if flaw.is_proven]
        workloads = self._topology.inventory.workloads
        namesakes = Counter(id_.name for id_ in workloads)
        self._components = {
            id_: self._component(workload, id_.name if namesakes[id_.name] == 1 else f"{id_.namespace}/{id_}")
            for id_, workload in workloads.items()
        }
        self.components = sorted(self._components.values(), key=lambda component: component.name)

    def connect(self, mentions: Mentions) -> None:
        """Of those that share a ConfigMap, only the ones whose code asks for an address depend on it."""
        for call in self._topology.calls:
            setting = next((step.strip("[]") for step in reversed(call.field.path) if step != "value"), "")
            setting = "its command line" if setting.isdecimal() else setting
            for caller in (self._components[workload.id] for workload in call.callers):
                if len(call.callers) == 1 or mentions(caller, call.address.host if call.is_in_file else setting):
                    caller.dependencies += (Dependency(t, setting) for t in self._targets(call) if t != caller.name)

    def _targets(self, call: Call) -> list[str]:
        service = self._topology.provider(call.wanted)
        if backends := self._topology.backends.get(service) if service else None:
            return [self._components[workload.id].name for workload in backends]
        is_doubtful = call.is_in_file or not call.address.is_certain
        return [] if is_doubtful and not service else [call.address.host]

    def _component(self, workload: Workload, name: str) -> Component:
        services = self._topology.fronts.get(workload.id, [])
        own = {workload.id, *(service.resource for service in services)}
        initial = [each.text("name") for each in workload.containers if each not in workload.servers]
        return Component(
            name=name,
            kind=workload.id.kind,
            resource=workload.id,
            defined_in=partial(self._locate, workload.id, ()),
            images=list(dict.fromkeys(filter(None, (container.text("image") for container in workload.containers)))),
            command=[word.text() for container in workload.containers[:1] for word in command_line(container)],
            ports=[port.text("containerPort") for port in workload.ports],
            hosts=[service.resource.name for service in services],
            reached_at=[_address(s, port, workload) for s in services for port in s.each("spec", "ports")],
            exposed_by=sorted({way for service in services for way in self._ways_in(service)}),
            probes=[probe for container in workload.servers for probe in _probes(container, workload)],
            resources=[bound for container in workload.servers for bound in _resources(container)],
            mounts=list(dict.fromkeys(_mounts(workload))),
            starts_after=[f"init container {each}" for each in initial],
            settings=[setting for container in workload.containers for setting in self._settings(container)],
            risks=[*(flaw.message for flaw in self._flaws if flaw.field.resource in own), *_risks(workload, services)],
        )

    def _ways_in(self, service: Field) -> Iterator[str]:
        if (type_ := service.text("spec", "type")) in ("LoadBalancer", "NodePort"):
            yield f"{type_} {service.resource.name}"
        routes = (name for name in self._topology.names if name.type == "route" and name.wanted == service.resource)
        yield from (str(route.field.resource) for route in routes)

    def _settings(self, container: Field) -> Iterator[Setting]:
        for source in container.each("envFrom"):
            if secret := source.text("secretRef", "name"):
                yield self._setting(f"{source.text('prefix')}*", "", source, f"Secret {secret}")
            elif name := source.text("configMapRef", "name"):
                for key, entry in (self._data(source, name) or {"*": source}).items():
                    yield self._setting(source.text("prefix") + key, entry.text(), entry, f"ConfigMap {name}")
        for name, variable in variables(container).items():
            origin = variable.at("valueFrom")
            if config_map := origin.text("configMapKeyRef", "name"):
                entry = self._data(origin, config_map).get(origin.text("configMapKeyRef", "key"), variable)
                yield self._setting(name, entry.text(), entry, f"ConfigMap {config_map}")
            elif secret := origin.text("secretKeyRef", "name"):
                yield self._setting(name, "", variable, f"Secret {secret}, key {origin.text('secretKeyRef', 'key')}")
            else:
                value = variable.at("value")
                yield self._setting(name, value.text(), value, origin.text("fieldRef", "fieldPath"))

    def _setting(self, name: str, value: str, set_at: Field, via: str) -> Setting:
        return Setting(name, value, partial(self._locate, set_at.resource, set_at.path), _as_written(via))

    def _data(self, reader: Field, name: str) -> dict[str, Field]:
        config_map = self._topology.inventory.get(ResourceId("", "ConfigMap", reader.resource.namespace, name))
        return config_map.entries("data") if config_map else {}


def _address(service: Field, port: Field, workload: Workload) -> str:
    target = workload.number_of(target_of(port).port())
    forwarded = f" → {target}" if target and target != port.number("port") else ""
    return f"{service.resource.name}:{port.text('port')}{forwarded}"


def _probes(container: Field, workload: Workload) -> Iterator[str]:
    for purpose in ("startup", "readiness", "liveness"):
        for way, action in container.entries(f"{purpose}Probe").items():
            if isinstance(action.value, dict):
                port = workload.number_of(action.port("port")) or action.text("port")
                aim = " ".join(action.texts("command")) or f":{port}{action.text('path')}"
                yield f"{purpose} {way} {aim}"


def _resources(container: Field) -> Iterator[str]:
    for bound in ("requests", "limits"):
        if amounts := container.labels("resources", bound):
            yield " ".join([bound, *(f"{name}={amount}" for name, amount in sorted(amounts.items()))])


def _mounts(workload: Workload) -> Iterator[str]:
    sources = {
        volume.text("name"): f"{kind} {source.text('name') or source.text('secretName') or source.text('claimName')}"
        for volume in workload.pod.each("volumes")
        for kind, source in volume.entries().items()
        if kind != "name"
    }
    for mount in (mount for container in workload.containers for mount in container.each("volumeMounts")):
        yield _as_written(f"{mount.text('mountPath')} from {sources.get(mount.text('name'), 'its own claim')}".strip())


def _as_written(text: str) -> str:
    """Without what stands for the hash that Kustomize adds to a name."""
    return re.sub(r"-hash(?=,|$)", "", text)


def _risks(workload: Workload, services: list[Field]) -> Iterator[str]:
    if workload.is_stopped:
        yield "it is scaled to zero or suspended"
    if services and workload.id.kind not in _ONE_OFF and not any(c.entries("readinessProbe") for c in workload.servers):
        yield "no readiness probe, so it gets traffic before it can serve"
    for image in dict.fromkeys(container.text("image") for container in workload.servers):
        if image and (image.endswith(":latest") or ":" not in image.rpartition("/")[2]):
            yield f"the image `{image}` has no fixed version"
