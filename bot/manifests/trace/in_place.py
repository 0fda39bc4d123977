"""Edits worth trying at the places that a field comes from, likeliest first."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from bot.domain.edits import Splice
from bot.domain.resources import FieldChange, FieldPath
from bot.manifests.generated import HASH, renamed
from bot.manifests.paths import identical, leaves, name_step
from bot.manifests.positions import column, line_end
from bot.manifests.scalars import resolve
from bot.manifests.trace.origins import Origins
from bot.manifests.trace.probes import Hit
from bot.manifests.trace.spelling import differing_words
from bot.manifests.trace.spots import Field, Spot, as_text
from bot.manifests.trace.writing import Proposal, Rewrite, add_line, assign, put

_HELM_PRINTS_WHOLE = 10**6
"""From here on, Helm prints a number from a values file as 1e+06."""


def at_sources(origins: Origins, change: FieldChange) -> Iterator[Proposal]:
    """`change.old` is what is rendered now."""
    if inner := _only_differing_leaf(change):
        yield from at_sources(origins, inner)
    resource, path, old = change.resource, change.path, change.old
    if old is not None and not (old and isinstance(old, dict | list)):
        focus = differing_words(old, change.new) if isinstance(old, str) and isinstance(change.new, str) else None
        field = origins.field(resource, path, focus)
        hits = origins.hits(field)
        yield from _removals(hits, field) if change.new is None else _replacements(origins, hits, field, change.new)
        return
    present = origins.present_part(resource, path)
    for holder in origins.holders(resource, present):
        yield [put(holder, path[len(present) :], change.new)]
    if present == path[:-1] and name_step(change.new) == path[-1]:
        yield from _beside_named_values(origins, change)
    if present == path[:-1] == ("data",) and not origins.definitions(resource):
        for inner_path, hit in origins.foreign_leaves(resource, present):
            yield from _beside_literal(hit.spot, inner_path[0], f"{path[-1]}={as_text(change.new)}")


def in_definition(origins: Origins, change: FieldChange) -> Iterator[Proposal]:
    """What a template computes may be removed or quoted, but is never replaced by a constant."""
    for definition in origins.definitions(change.resource)[:1]:
        slot, rest = definition.toward(change.path)
        if change.old is not None and rest:
            continue
        if rest or change.new is None or identical(slot.value, change.old):
            yield [put(definition, change.path, change.new)]
        elif slot.is_computed and as_text(change.old) == change.new:
            text = slot.document.text[: slot.node.end]
            if closing := re.compile(r"\s*-?\}\}\Z").search(text, slot.node.content):
                yield [Rewrite(slot.document, Splice(closing.start(), closing.start(), " | quote"))]


def _only_differing_leaf(change: FieldChange) -> FieldChange | None:
    old: dict[FieldPath, Any] = dict(leaves(change.old))
    new = dict(leaves(change.new))
    differing = [path for path in old if not identical(old[path], new.get(path))]
    if old.keys() != new.keys() or len(differing) != 1 or not (inner := differing[0]):
        return None
    return change.but(path=change.path + inner, old=old[inner], new=new[inner])


def _replacements(origins: Origins, hits: list[Hit], field: Field, new: Any) -> Iterator[Proposal]:
    text, ends = as_text(new), len(field.text)
    for hit in hits:
        spot, before, after = hit.spot, field.text[: hit.start], field.text[hit.end :]
        if spot.slot and isinstance(new, str):
            yield from ([spot.written(name)] for name in _names_before_renaming(origins, new))
        if hit.start == hit.end:
            yield from ([spot.written(value)] for value in _unconverted(new))
        elif (hit.start, hit.end) == (0, ends):
            yield from ([spot.written(value)] for value in _typed_like(spot, new))
        elif text.startswith(before) and text[len(before) :].endswith(after):
            piece = text[len(before) : len(text) - len(after)]
            yield from ([spot.written(value)] for value in _typed_like(spot, piece))
    if len(hits) > 1:
        yield from _all_pieces(sorted(hits, key=lambda hit: hit.start), field.text, text)


def _all_pieces(hits: list[Hit], old: str, new: str) -> Iterator[Proposal]:
    """Say, both the repository and the tag. The text between the pieces tells where to cut, from the right."""
    if not new.endswith(old[hits[-1].end :]) or not new.startswith(old[: hits[0].start]):
        return
    rest = new[hits[0].start : len(new) - len(old) + hits[-1].end]
    pieces = []
    for left, right in zip(hits[-2::-1], hits[:0:-1], strict=True):
        if not (between := old[left.end : right.start]) or between not in rest:
            return
        rest, _, piece = rest.rpartition(between)
        pieces.append(piece)
    by_spot = {hit.spot: piece for hit, piece in zip(reversed(hits), [*pieces, rest], strict=True)}
    changed = [spot.written(_typed_like(spot, piece)[0]) for spot, piece in by_spot.items() if piece != spot.shown]
    if len(changed) > 1:
        yield changed


def _typed_like(spot: Spot, new: Any) -> list[Any]:
    """A template may quote a number or unquote a string, so the source first keeps the type that it has."""
    if not spot.slot or spot.prefix or isinstance(new, dict | list):
        return [new]
    if isinstance(spot.value, str):
        return [new] if isinstance(new, str) else [as_text(new), new]
    typed = resolve(new) if isinstance(new, str) else new
    is_faithful = type(typed) is type(spot.value) and as_text(typed) == new and isinstance(typed, int)
    return [typed, new] if is_faithful and abs(int(typed or 0)) < _HELM_PRINTS_WHOLE else [new]


def _unconverted(new: Any) -> Iterator[Any]:
    with suppress(TypeError, ValueError):
        yield b64decode(new, validate=True).decode()
    yield new
    if isinstance(new, bool):
        yield not new


def _names_before_renaming(origins: Origins, name: str) -> Iterator[str]:
    """Kustomize adds its prefix, suffix or hash to a reference only if that is to the name as written."""
    for resource in origins.prober.baseline if origins.catalog.kustomizations else ():
        if origins.value(resource, ("metadata", "name")) == name:
            yield from {origins.written_name(resource)} - {name}
            return


def as_written(origins: Origins, value: Any) -> list[Any]:
    """What Kustomize may turn into a value that holds references: with the names as written, or only unhashed."""
    if not (origins.catalog.kustomizations and isinstance(value, dict | list)):
        return [value]
    names = {leaf for _, leaf in leaves(value) if isinstance(leaf, str)}
    written = {name: before for name in names for before in _names_before_renaming(origins, name)}
    generated = {name: before for name, before in written.items() if name.endswith(HASH)}
    return [renamed(value, each) for each in ([generated] if generated == written else [generated, written])]


def _beside_named_values(origins: Origins, change: FieldChange) -> Iterator[Proposal]:
    """A chart may make a list from a mapping, as `env` from `NAME: value`. Its other items show where that is."""
    name, rest = change.new["name"], {key: value for key, value in change.new.items() if key != "name"}
    for inner_path, hit in origins.foreign_leaves(change.resource, change.path[:-1]):
        slot = hit.spot.slot
        while slot and slot.parent and slot.trail[-1:] != (inner_path[0].strip("[]"),):
            slot = slot.parent
        if slot and slot.parent:
            yield from ([put(slot.parent, (name,), value)] for value in (*rest.values(), rest))


def _removals(hits: list[Hit], field: Field) -> Iterator[Proposal]:
    for spot in (hit.spot for hit in hits if hit.spot.shown in ("", field.text)):
        text = spot.document.text
        if spot.slot:
            yield [put(spot.slot, (), None)]
        elif text.endswith(f"{field.key}=", 0, spot.start):
            line = Splice(spot.start - column(text, spot.start), text.find("\n", spot.end) + 1 or len(text), "")
            yield [Rewrite(spot.document, line)]


def _beside_literal(spot: Spot, key: str, literal: str) -> Iterator[Proposal]:
    """`spot` is the value of another key of the same generator."""
    if spot.prefix and spot.slot and (literals := spot.slot.parent):
        yield [assign(literals, [*literals.value, literal])]
    elif spot.document.text.endswith(f"{key}=", 0, spot.start):
        yield [add_line(spot.document, line_end(spot.document.text, spot.end), literal)]
