"""Keys that a ConfigMap or Secret does not hold."""

from collections.abc import Iterator
from functools import cache, partial

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.flaws import Flaw, listed, suggesting
from bot.diagnosis.topology.graph import KEY_SECTIONS, Topology, holds_key
from bot.diagnosis.topology.live import Live
from bot.diagnosis.topology.spelling import Spelling
from bot.domain.resources import ResourceId


def flaws(topology: Topology) -> Iterator[Flaw]:
    inventory = topology.inventory
    held = cache(_keys)
    spelling = cache(lambda source: Spelling(held(source)))
    used = {(name.wanted, key.text()) for name in topology.names for key in name.keys}
    for name in topology.names:
        source = inventory.get(name.wanted)
        for field in name.keys:
            key, is_met = field.text().removeprefix("./"), partial(_is_held, name.wanted, field.text())
            if source is None:
                if name.wanted.kind == "ConfigMap" and not name.optional:
                    message = f"ConfigMap/{name.wanted.name} in the cluster has no key {key}"
                    yield Flaw("key", field, message, is_met=is_met, is_only_asked=True)
            elif not holds_key(source, key):
                typo, relative = spelling(source).typo(key), spelling(source).relative(key)
                meant = typo or (relative if (name.wanted, relative) not in used else None)
                if typo or not name.optional:
                    is_proven = not name.optional and bool(typo or not _is_filled_later(source, held(source), topology))
                    message = f"{source.resource} has no key {key}" + (
                        suggesting(meant) or f"; it has {listed(held(source))}"
                    )
                    fix = field.becomes(meant) if meant else None
                    yield Flaw("key", field, message, is_proven, fix, None if is_proven else is_met, not name.optional)


def _keys(source: Field) -> list[str]:
    return [key for section in KEY_SECTIONS for key in source.entries(section)]


def _is_filled_later(source: Field, keys: list[str], topology: Topology) -> bool:
    is_token = source.text("type") == "kubernetes.io/service-account-token"
    return not keys or is_token or (source.resource.kind == "Secret" and "secrets" in topology.inventory.writable)


def _is_held(wanted: ResourceId, key: str, live: Live) -> bool | None:
    """None if the ConfigMap itself is missing: that is a finding of its own."""
    return live.has(wanted, lambda source: holds_key(source, key)) if live.has(wanted) else None
