"""Entries of a kustomization that name nothing. Kustomize passes over them in silence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bot.diagnosis.topology.flaws import suggesting
from bot.diagnosis.topology.spelling import Spelling
from bot.domain.findings import Location
from bot.domain.resources import Rendering
from bot.domain.values import dig
from bot.manifests.files import Files
from bot.manifests.paths import leaves
from bot.manifests.trace.catalog import Catalog
from bot.manifests.trace.documents import Slot, documents_of

_LITERAL = re.compile(r"[\w.\-/:]+")
"""Any other name is a pattern."""
_VERSION = re.compile(r"(:[^/@]*)?(@.*)?$")


class IdleEntry(NamedTuple):
    message: str
    location: Location
    is_typo: bool


def idle_entries(kustomization: str, files: Files, rendering: Rendering) -> Iterator[IdleEntry]:
    """Only of the outermost one: what a base's entries did, an overlay may have undone."""
    for document in documents_of(kustomization, files.read(kustomization) or "", "yaml"):
        if (root := document.root) and (images := root.at("images")):
            yield from _images(images, rendering)
        if root and (patches := root.at("patches")):
            yield from _targets(patches, files, rendering)


def _images(entries: Slot, rendering: Rendering) -> Iterator[IdleEntry]:
    """Any string counts, since `configurations` can have Kustomize look for images anywhere."""
    texts = [(path, value) for body in rendering.values() for path, value in leaves(body) if isinstance(value, str)]
    present = {_repository(value) for _, value in texts if _LITERAL.match(value) and "\n" not in value}
    results = {_repository(dig(each.value, "newName") or dig(each.value, "name")) for each in entries.children}
    untouched = Spelling({_repository(value) for path, value in texts if path[-1] == "image"} - results)
    for entry in entries.children:
        if (name := entry.at("name")) and _LITERAL.fullmatch(str(name.value)):
            if _repository(dig(entry.value, "newName") or name.value) in present:
                continue
            meant = untouched.typo(_repository(name.value))
            message = f"this changes nothing: no container has the image {name.value}{suggesting(meant)}"
            yield IdleEntry(message, name.location, bool(meant))


def _targets(patches: Slot, files: Files, rendering: Rendering) -> Iterator[IdleEntry]:
    """A target may go by the name that it had before a prefix, or be gone because the patch deletes it."""
    written: set[str] | None = None
    for patch in patches.children:
        name, kind = patch.at("target", "name"), dig(patch.value, "target", "kind")
        if not (name and _LITERAL.fullmatch(wanted := str(name.value))):
            continue
        names = [resource.name for resource in rendering if kind in (None, resource.kind)]
        if any(f"-{wanted}-" in f"-{each}-" for each in names):
            continue
        written = written or {str(dig(each.content, "metadata", "name")) for each in Catalog(files).manifests}
        if wanted not in written:
            meant = Spelling(names).typo(wanted)
            message = f"this patch changes nothing: there is no {kind or 'resource'} {wanted}{suggesting(meant)}"
            yield IdleEntry(message, name.location, bool(meant))


def _repository(image: object) -> str:
    return _VERSION.sub("", str(image), count=1)
