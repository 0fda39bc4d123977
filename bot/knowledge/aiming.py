"""Turns a remedy from the workload that it once cured to the one that fails now, whatever things are called there."""

import re
from typing import Any

from bot.diagnosis.pieces import carried
from bot.diagnosis.topology.workloads import TEMPLATES
from bot.domain.resources import FieldChange, FieldPath, Rendering, ResourceId
from bot.domain.symptoms import Symptom
from bot.knowledge.grounds import Present
from bot.knowledge.postmortems import Postmortem
from bot.knowledge.remedies import Change, Fact, pointer, steps
from bot.knowledge.signs import anonymous
from bot.manifests.generated import HASH, stable_ids
from bot.manifests.paths import descend, is_item

_TEMPLATES = {kind: path for (_, kind), path in TEMPLATES.items()}
_WORD = re.compile(r"(?P<in_a_path>(?<![:/])/)?(?P<name>[\w\-]+)(?P<not_a_host>://|(?::[^/@\s]*)?@)?")
_NAMES_A_SOURCE = re.compile(r"(?:(?:configMap|secret)\w*\.name|secretName)$")


class Aim:
    """With `literal`, a value that happens to hold the old workload's name is left as it is."""

    def __init__(
        self, page: Postmortem, symptom: Symptom, application: str, broken: Rendering, *, literal: bool = False
    ) -> None:
        self._then, self._now, self._present = page.sign, symptom, Present(broken, {})
        self._applications = page.application, application
        self._generated = {resource.name for resource in stable_ids(broken).values()}
        facts = page.facts
        named = {
            item.resource for items in (facts.remedy, facts.when, facts.rests_on) for item in items if item.resource
        }
        self._names = {} if literal else {self._then.name: symptom.resource.name}
        for spelled in sorted(named - {self._then.resource}):
            if counterpart := self.resource(spelled):
                self._names[spelled.partition("/")[2]] = counterpart.name

    def resource(self, spelled: str) -> ResourceId | None:
        """What plays that resource's part here."""
        if spelled == self._then.resource:
            return self._now.resource if self._now.resource in self._present.rendering else None
        kind, _, name = spelled.partition("/")
        then, now = self._applications
        swaps = (self._then.name, self._now.resource.name), (then, now)
        renamed = [new for old, other in swaps if (new := anonymous(name, [old], other)) != name]
        names = [*renamed, name, f"{now}-{name}", name.removeprefix(f"{then}-")]
        found = (self._present.find(f"{kind}/{each}", self._now.resource.namespace) for each in names)
        return next(filter(None, found), None)

    def change(self, change: Change) -> FieldChange | None:
        if (resource := self.resource(change.resource)) is None:
            return None
        path = self._path(change.resource, change.field)
        old, new = self._value(change.old, path), self._value(change.new, path)
        present = descend(self._present.rendering[resource], path)
        if present not in (old, new) and (merged := carried(old, new, present)):
            old, new = present, merged
        return FieldChange(resource=resource, path=path, old=old, new=new)

    def fact(self, fact: Fact) -> Fact:
        if fact.resource is None or (resource := self.resource(fact.resource)) is None:
            return fact
        path = self._path(fact.resource, fact.field)
        return fact.but(resource=str(resource), field=pointer(path) or None, value=self._value(fact.value, path))

    def words(self, text: str) -> str:
        return anonymous(text, [self._then.name], self._now.resource.name)

    def _path(self, resource: str, field: str | None) -> FieldPath:
        path, then, now = steps(field), self._then, self._now
        if resource != then.resource:
            return path
        old, new = _TEMPLATES.get(resource.partition("/")[0]), _TEMPLATES.get(now.resource.kind)
        if old is not None and new is not None and path[: len(old)] == old:
            path = (*new, *path[len(old) :])
        containers = (index + 1 for index, step in enumerate(path[:-1]) if step in ("containers", "initContainers"))
        at = next(containers, None)
        if at is not None and path[at] == f"[{then.container or then.name}]":
            return (*path[:at], f"[{now.container or now.resource.name}]", *path[at + 1 :])
        return path

    def _value(self, value: Any, path: FieldPath) -> Any:
        if isinstance(value, dict):
            return {key: self._value(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._value(item, path) for item in value]
        if not isinstance(value, str) or path[-1:] == ("key",):
            return value
        if _NAMES_A_SOURCE.search(".".join(path)):
            name = self._renamed(value.removesuffix(HASH))
            return name + HASH if name in self._generated else name
        is_own_name = path[-1:] == ("name",) and len(path) > 1 and is_item(path[-2])
        return value if is_own_name else self._renamed(value)

    def _renamed(self, text: str) -> str:
        """An address that kept its old namespace would lead into the other application."""
        then, now = self._then.namespace, self._now.resource.namespace
        if then and now:
            text = re.sub(rf"(?<=\w\.){re.escape(then)}(?=\.svc\b|[:/]|$)|^{re.escape(then)}$", now, text)
        return _WORD.sub(self._counterpart, text)

    def _counterpart(self, word: re.Match[str]) -> str:
        """In `postgres://postgres@postgres/postgres`, only the host is the Service."""
        is_other = word["not_a_host"] or (word["in_a_path"] and word["name"] != self._then.name)
        return word[0] if is_other else word[0].replace(word["name"], self._names.get(word["name"], word["name"]))
