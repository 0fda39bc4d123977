"""Turns a step's Service into an address. It is the only way to one, which is what confines a check."""

from collections.abc import Iterable
from functools import cache

from bot.domain.checks import Target
from bot.domain.errors import PermanentError
from bot.domain.ports import Environment
from bot.domain.values import Json, dig

DEFAULT_PORTS = {"http": ("80", "http"), "https": ("443", "https"), "tcp": ()}


class NoAddressError(PermanentError):
    """The step names nothing that a check may connect to."""


class Addresses:
    def __init__(self, services: Iterable[Json], environment: Environment) -> None:
        """Of the application's own live Services. Where two have one name, the later wins."""
        self._services = {service["metadata"]["name"]: service for service in services}
        self._slices = cache(lambda namespace: environment.objects("discovery.k8s.io", "EndpointSlice", namespace))

    def of(self, target: Target) -> tuple[str, int]:
        service = self._services.get(target.service)
        if service is None:
            raise NoAddressError(f"the application has no Service {target.service}")
        if dig(service, "spec", "type") == "ExternalName" or not dig(service, "spec", "selector"):
            raise NoAddressError(f"Service {target.service} selects no pods, so it may lead outside the application")
        port, address = _port(service, target), dig(service, "spec", "clusterIP", default="None")
        return self._pod_behind(service, port) if address == "None" else (address, port["port"])

    def _pod_behind(self, service: Json, port: Json) -> tuple[str, int]:
        name = service["metadata"]["name"]
        for each in self._slices(service["metadata"]["namespace"]):
            labels = dig(each, "metadata", "labels", default={})
            # One that was written by hand may hold any address.
            by_selector = labels.get("endpointslice.kubernetes.io/managed-by") == "endpointslice-controller.k8s.io"
            numbers = [p["port"] for p in dig(each, "ports", default=[]) if p.get("name", "") == port.get("name", "")]
            ready = [e for e in dig(each, "endpoints", default=[]) if dig(e, "conditions", "ready", default=True)]
            if labels.get("kubernetes.io/service-name") == name and by_selector and numbers and ready:
                return ready[0]["addresses"][0], numbers[0]
        raise NoAddressError(f"Service {name} has no ready pod")


def _port(service: Json, target: Target) -> Json:
    ports: list[Json] = [p for p in dig(service, "spec", "ports", default=[]) if p.get("protocol", "TCP") == "TCP"]
    if len(ports) == 1 and not target.port:
        return ports[0]
    for wanted in [target.port] if target.port else DEFAULT_PORTS[target.protocol]:
        for port in ports:
            if wanted in (str(port["port"]), port.get("name")):
                return port
    numbers = ", ".join(str(port["port"]) for port in ports) or "none"
    problem = f"has no port {target.port}" if target.port else "needs a port to be named"
    raise NoAddressError(f"Service {target.service} {problem}; its TCP ports are: {numbers}")
