"""Tells apart the deployments in a tree of plain manifests.

Repositories keep several side by side: a folder for each environment, a quick start beside the full set.
Checked as one, they would contradict each other. The sign is a resource that is defined twice, differently.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bot.diagnosis.topology.flaws import Flaw
from bot.diagnosis.topology.rules import flaws
from bot.domain.resources import FieldPath, Rendering, ResourceId

Renderings = Mapping[str, Rendering]
"""By the path of their file."""

MOST_RIVALS = 10
"""Each rival is checked with all the other files of its folder. More are checked alone, to keep the time linear."""


class Rival(NamedTuple):
    resource: ResourceId
    other_file: str


class Group(NamedTuple):
    common: Renderings
    rivals: Renderings

    def variants(self) -> list[Renderings]:
        """Each holds the files that may be applied together."""
        if len(self.rivals) > MOST_RIVALS:
            return [self.common, *({file: rendering} for file, rendering in self.rivals.items())]
        return [{**self.common, file: rendering} for file, rendering in self.rivals.items()] or [self.common]


def groups(files: Renderings, depth: int = 0) -> Iterator[Group]:
    """A tree with no contradiction is one group. Otherwise its own files are one, and each subfolder is looked at."""
    if not rivalries(files):
        yield Group(files, {})
        return
    own: dict[str, Rendering] = {}
    subfolders: defaultdict[str, dict[str, Rendering]] = defaultdict(dict)
    for file, rendering in files.items():
        below = file.split("/")[depth:]
        (subfolders[below[0]] if len(below) > 1 else own)[file] = rendering
    if own:
        rivals = {file: own.pop(file) for file in rivalries(own)}
        yield Group(own, rivals)
    for subfolder in subfolders.values():
        yield from groups(subfolder, depth + 1)


def rivalries(files: Renderings) -> dict[str, Rival]:
    """The files that define some resource otherwise than another file does."""
    definers: defaultdict[ResourceId, list[str]] = defaultdict(list)
    for file, rendering in files.items():
        for resource in rendering:
            definers[resource].append(file)
    found: dict[str, Rival] = {}
    for resource, (first, *others) in definers.items():
        if differing := [file for file in others if files[file][resource] != files[first][resource]]:
            for file in (first, *others):
                found.setdefault(file, Rival(resource, first if file in differing else differing[0]))
    return found


def merged(files: Renderings) -> Rendering:
    return {resource: manifest for rendering in files.values() for resource, manifest in rendering.items()}


def agreed_flaws(group: Group) -> Iterator[tuple[Renderings, list[Flaw]]]:
    """For each variant. A flaw in a common file counts only as far as it is one whichever rival is chosen."""
    variants = group.variants()
    found = [flaws(merged(variant)) for variant in variants]
    if not 0 < len(group.rivals) <= MOST_RIVALS:
        yield from zip(variants, found, strict=True)
        return
    common = merged(group.common)
    doubted = set.intersection(*({_key(flaw) for flaw in each} for each in found))
    proven = set.intersection(*({_key(flaw) for flaw in each if flaw.is_proven} for each in found))
    for variant, each in zip(variants, found, strict=True):
        kept = [flaw for flaw in each if flaw.field.resource not in common]
        if variant is variants[0]:
            shared = (flaw for flaw in each if flaw.field.resource in common and _key(flaw) in doubted)
            kept += (flaw._replace(is_proven=_key(flaw) in proven) for flaw in shared)
        yield variant, kept


def _key(flaw: Flaw) -> tuple[str, ResourceId, FieldPath]:
    return flaw.rule, flaw.field.resource, flaw.field.path
