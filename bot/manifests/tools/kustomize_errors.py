"""Kustomize's errors have no line, and bury their cause. What they quote tells where to look."""

import re
from collections.abc import Iterator
from pathlib import Path
from posixpath import basename

from bot.domain.errors import RenderError
from bot.manifests.tools.checkout import Checkout
from bot.manifests.tools.kustomization import References
from bot.manifests.tools.target import KUSTOMIZATION_FILES
from bot.manifests.yaml import load_all

_MISSING = re.compile(r"lstat (.+?): no such file or directory")
_DUPLICATE = re.compile(r"merging (?:resources )?from (?:path )?'([^']+)': (may not add resource[^']*)")
_NO_TARGET = re.compile(r"no matches for Id (\w+)[^/\s]*/(\S+)\.[^.\s;]+")
_QUOTED = re.compile(r'unknown field "([^"]+)"|struct field [\w.]*\.(\w+)|path: "?([^\s":\]]+)')


class NoTargetError(RenderError):
    """A patch names a resource that is not there."""


def located(message: str, checkout: Checkout, references: References) -> RenderError:
    """Kustomize names a broken file relative to some base, and counts lines from its document's start."""
    if re.search(r"yaml: |MalformedYAML|unable to parse", message):
        for path in (*references.files, *references.patches):
            try:
                load_all(checkout.read(path), checkout.name(path))
            except RenderError as error:
                return error
    bases = re.findall(r"accumulation of path '([^']+)'", message)
    kustomizations = [path for path in references.files if path.name in KUSTOMIZATION_FILES]
    kustomizations.sort(key=lambda path: [str(path.parent)] != bases[-1:])
    # Each base on the way repeats that it is not a file; the cause comes after the last of them.
    cause = re.split(r"accumulation of path '[^']+': ", message)[-1].rpartition("Error: ")[2]
    cause = cause.replace(f"{checkout.root}/", "").replace(str(checkout.root), ".")
    owner = kustomizations[:1]
    own_patches = [path for path in references.patches if owner and path.is_relative_to(owner[0].parent)]
    error_type, clue = RenderError, ""
    if found := _MISSING.search(cause):
        cause, clue = f"{found[1]} does not exist", re.escape(basename(found[1]))
    elif found := _DUPLICATE.search(cause):
        cause, clue = f"{found[1]}: {found[2]}", re.escape(basename(found[1]))
    elif found := _NO_TARGET.search(cause):
        error_type, clue = NoTargetError, rf"name: *[\"']?{re.escape(found[2])}"
        cause = f"the patch has no target: there is no {found[1]} {found[2]}"
    elif found := _QUOTED.search(cause):
        clue = re.escape("".join(found.groups("")))
    places = _mentions(clue, [*owner, *own_patches], checkout) if clue else iter(())
    return error_type(cause, *next(places, (next(map(checkout.name, owner), None), None)))


def _mentions(clue: str, files: list[Path], checkout: Checkout) -> Iterator[tuple[str, int]]:
    pattern = re.compile(rf"[^#]*(?<![\w.\-]){clue}(?![\w.\-])")
    for file in files:
        lines = checkout.read(file).decode(errors="replace").split("\n")
        yield from ((checkout.name(file), number) for number, line in enumerate(lines, 1) if pattern.match(line))
