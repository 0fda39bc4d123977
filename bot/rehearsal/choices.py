"""Choices that a copy cannot tell from one another. There every account has no rights, every Secret is random, and
every outside host is silent, so only an earlier revision can vouch for one."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.diagnosis.topology import Topology
from bot.domain.resources import FieldPath, Rendering, ResourceId
from bot.rehearsal.copies import Setting, safe_copy
from bot.rehearsal.excuses import Needs
from bot.rehearsal.stand_ins import declared_by
from bot.rehearsal.trials import Trial

Place = tuple[ResourceId, FieldPath]


class Choice(NamedTuple):
    kind: str
    name: str
    key: str = ""

    def __str__(self) -> str:
        return (f"`{self.key}` of " if self.key else "") + f"{self.kind}/{self.name}"


def unvouched(trial: Trial, setting: Setting) -> Iterator[str]:
    renderings = (trial.healthy or {}, trial.before, trial.candidate)
    healthy, before, after = map(_choices, renderings)
    renamed = _declared(trial.healthy or {}) - _declared(trial.candidate)
    for place, choice in after.items():
        meant = healthy.get(place)
        if meant and meant not in renamed and choice not in (meant, before.get(place)):
            yield f"It gives {place[0]} {choice} for {meant}, and the copy cannot tell one from the other."
    *earlier, hosts = (Needs(safe_copy(rendering, setting), trial).outside() for rendering in renderings)
    for host in sorted(hosts.difference(*earlier)):
        yield f"It names {host}, which no earlier revision did and no rehearsal can try."


def _choices(rendering: Rendering) -> dict[Place, Choice]:
    topology = Topology(rendering)
    found: dict[Place, Choice] = {
        (id_, ()): Choice("ServiceAccount", "default") for id_ in topology.inventory.workloads
    }
    for name in topology.names:
        key = next((each.text() for each in name.keys if each.path[-1] == "key"), "")
        if name.type == "account" or name.wanted.kind == "Secret":
            path = () if name.type == "account" else name.field.path
            found[name.field.resource, path] = Choice(name.wanted.kind, name.wanted.name, key)
    return found


def _declared(rendering: Rendering) -> set[Choice]:
    roots = Topology(rendering).inventory.roots
    secrets = filter(None, map(declared_by, roots.values()))
    accounts = {Choice(each.kind, each.name) for each in roots if each.kind == "ServiceAccount"}
    return accounts | {Choice("Secret", keys.secret, key) for keys in secrets for key in ("", *keys.values)}
