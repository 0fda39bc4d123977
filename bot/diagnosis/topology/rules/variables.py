"""Variables that are declared twice, or expanded where they are not declared."""

import re
from collections.abc import Iterator

from bot.diagnosis.topology.calls import calls_in
from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.flaws import Flaw, suggesting
from bot.diagnosis.topology.graph import Topology, holds_key
from bot.diagnosis.topology.spelling import Spelling
from bot.diagnosis.topology.workloads import command_line, variables
from bot.domain.resources import ResourceId

_EXPANSION = re.compile(r"\$\$|\$\(([A-Z][A-Z0-9_]*)\)")
"""In lower case, `$(name)` is more likely a command for a shell."""
_SERVICE_LINK = re.compile(r"_SERVICE_(HOST|PORT)|_PORT_[0-9]+_|^KUBERNETES_")


def flaws(topology: Topology) -> Iterator[Flaw]:
    for workload in topology.inventory.workloads.values():
        for container in workload.containers:
            yield from _repeated(container, topology)
            yield from _unexpanded(container, topology)


def _repeated(container: Field, topology: Topology) -> Iterator[Flaw]:
    """Charts override a default this way, so it is an error only if a working address gives way to none."""
    declarations, winners = container.each("env"), variables(container)
    for earlier in declarations:
        name = earlier.text("name")
        later = winners[name]
        if later.value == earlier.value or not name:
            continue
        before, after = (
            list(calls_in([(name, each.at("value"))], [], topology.inventory)) for each in (earlier, later)
        )
        is_lost = any(topology.provider(call.wanted) for call in before) and not after and bool(later.text("value"))
        kept = [each.value for each in declarations if each.position != later.position] if is_lost else None
        message = f"{name} is declared twice with different values; this one wins"
        yield Flaw("duplicate-variable", later, message, is_lost, container.at("env").becomes(kept) if kept else None)


def _unexpanded(container: Field, topology: Topology) -> Iterator[Flaw]:
    declarations = container.each("env")
    declared: set[str] = set()
    everything = variables(container)
    uses = [(each.at("value"), each.text("name")) for each in declarations] + [
        (each, "") for each in command_line(container)
    ]
    for field, own_name in uses:
        for name in _EXPANSION.findall(field.text()):
            if (
                not name
                or name in declared
                or _SERVICE_LINK.search(name)
                or _may_be_imported(name, container, topology)
            ):
                continue
            if name in everything and name != own_name:
                yield Flaw(
                    "expansion", field, f"$({name}) is not expanded: {name} is declared after it", is_proven=True
                )
                continue
            meant = Spelling(declared).typo(name)
            fix = field.becomes(field.text().replace(f"$({name})", f"$({meant})")) if meant else None
            message = f"$({name}) is not expanded: the container has no such variable{suggesting(meant)}"
            yield Flaw("expansion", field, message, bool(meant), fix, excerpt=f"$({name})")
        declared.add(own_name)


def _may_be_imported(name: str, container: Field, topology: Topology) -> bool:
    for source in container.each("envFrom"):
        kind, key = ("Secret", "secretRef") if source.at("secretRef").value else ("ConfigMap", "configMapRef")
        found = topology.inventory.get(ResourceId("", kind, container.resource.namespace, source.text(key, "name")))
        prefix = source.text("prefix")
        if name.startswith(prefix) and (found is None or holds_key(found, name.removeprefix(prefix))):
            return True
    return False
