"""Finds what a rendered field comes from, with as few renders as will make sure."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from bot.domain.resources import FieldPath, ResourceId
from bot.domain.values import dig
from bot.manifests.paths import descend, identical, leaves
from bot.manifests.trace.catalog import Catalog, folders_above
from bot.manifests.trace.documents import Document, Slot
from bot.manifests.trace.probes import MAX_MARKS, Hit, Prober
from bot.manifests.trace.spots import Field, Spot, as_text, closeness, spots_in
from bot.manifests.trace.templates import could_give

FIRST_BATCH = 64
MAX_LEAVES_TRACED = 2

T = TypeVar("T")


class Origins:
    def __init__(self, catalog: Catalog, prober: Prober) -> None:
        self.catalog, self.prober = catalog, prober
        self._hits: dict[Field, list[Hit]] = {}
        self._definitions: dict[ResourceId, list[Slot]] = {}

    def value(self, resource: ResourceId, path: FieldPath) -> Any:
        return descend(self.prober.baseline[resource], path)

    def present_part(self, resource: ResourceId, path: FieldPath) -> FieldPath:
        return path if self.value(resource, path) is not None else self.present_part(resource, path[:-1])

    def written_name(self, resource: ResourceId) -> str:
        """Before Kustomize added to it."""
        if definitions := self.definitions(resource):
            name = str(dig(definitions[0].value, "metadata", "name"))
            return name if name in resource.name else resource.name
        hits = self.hits(self.field(resource, ("metadata", "name")))
        names = (hit.spot.shown for hit in hits if hit.spot.slot and hit.spot.slot.agreement(("name",)))
        return next(names, resource.name)

    def field(self, resource: ResourceId, path: FieldPath, focus: tuple[int, int] | None = None) -> Field:
        value = self.value(resource, path)
        return Field(resource, path, as_text(value), isinstance(value, str), focus)

    def definitions(self, resource: ResourceId) -> list[Slot]:
        """The manifest or template that defines it, then the patches that name it."""
        if resource not in self._definitions:
            found = [only] if (only := self._evident_definition(resource)) else self._probe_definitions(resource)
            self._definitions[resource] = sorted(found, key=lambda slot: -sum(1 for _ in leaves(slot.value)))
            self._note(slot.document for slot in found)
        return self._definitions[resource]

    def hits(self, field: Field) -> list[Hit]:
        """What supplies the field's text, or each piece of it."""
        if field not in self._hits:
            self._hits[field] = self._trace(field)
            self._note(hit.spot.document for hit in self._hits[field])
        return self._hits[field]

    def trace_together(self, fields: Iterable[Field]) -> None:
        """One render settles most of them, where `hits` would take one for each."""
        doubtful: list[Field] = []
        spots: dict[tuple[Document, int], Spot] = {}
        for field in dict.fromkeys(fields) if self.catalog.charts or self.catalog.kustomizations else ():
            likely = list(islice(self._likely(field), FIRST_BATCH))
            whole = [spot for spot in likely if spot.slot and spot.shown == field.text]
            is_evident = len(likely) == 1 and self._in_definition(likely[0], field)
            if whole and not is_evident and len(spots) + len(whole) <= MAX_MARKS:
                doubtful.append(field)
                spots |= {(spot.document, spot.start): spot for spot in whole}
        for field, hit in self.prober.whole_sources(doubtful, list(spots.values())) if len(doubtful) > 1 else ():
            self._hits[field] = [hit]

    def holders(self, resource: ResourceId, path: FieldPath) -> Iterator[Slot]:
        """Where a rendered mapping or list is written apart from the definition: in a patch, or in values."""
        value = self.value(resource, path)
        for inner, hit in self.foreign_leaves(resource, path):
            slot = hit.spot.slot
            holder = slot.above(len(inner)) if slot and slot.agreement(inner) == len(inner) else None
            if holder and (holder.resembles(path) or (holder.parent and identical(holder.value, value))):
                yield holder

    def foreign_leaves(self, resource: ResourceId, path: FieldPath) -> Iterator[tuple[FieldPath, Hit]]:
        """The sources of the first few scalars in a mapping or list that its definition does not spell out."""
        written = next((slot.at(*path) for slot in self.definitions(resource)), None)
        foreign = (
            inner
            for inner, value in leaves(self.value(resource, path))
            if value is not None and not _spells_out(written, inner, value)
        )
        for inner in sorted(foreign, key=lambda inner: (inner[-1:] == ("name",), len(inner)))[:MAX_LEAVES_TRACED]:
            yield from ((inner, hit) for hit in self.hits(self.field(resource, path + inner)))

    def _trace(self, field: Field) -> list[Hit]:
        if definition := self._evident_definition(field.resource):
            slot = definition.at(*field.path)
            return [_whole(field, slot)] if slot else []
        hits: list[Hit] = []
        suspects: list[Spot] = []
        for spots in (self._likely(field), self._unlikely(field)):
            for batch in _batches(spots):
                if len(batch) == 1 and (slot := self._in_definition(batch[0], field)):
                    return [_whole(field, slot)]
                batch.sort(key=lambda s: (self.catalog.nearness(s.document), closeness(s, field)), reverse=True)
                found, broken = self.prober.sources(field, batch)
                hits, suspects = hits + found, suspects + broken
                if _is_explained(field, [*(hit.spot for hit in hits), *(suspects if hits else ())]):
                    break
            if hits:
                break
        pieces = [hit for hit in hits if hit.end > hit.start]
        # A patch's target, say, or a value that a schema restricts. Only a like key makes it likely enough.
        suspects.sort(key=lambda spot: closeness(spot, field), reverse=True)
        likely = (Hit.by_search(s, field) for s in suspects if s.shown and s.slot and s.slot.resembles(field.path))
        unexplained = (new for new in likely if all(new.end <= hit.start or hit.end <= new.start for hit in pieces))
        return [*pieces, *islice(unexplained, 1)] or hits

    def _likely(self, field: Field) -> Iterator[Spot]:
        """The same field in manifests of that name, and anything in settings."""
        catalog, resource = self.catalog, field.resource
        for document in catalog.likeliest_first(catalog.named_like(resource), resource):
            yield from (spot for spot in spots_in(document, field) if _is_same_field(spot, field))
        texts = catalog.texts if resource.kind in ("ConfigMap", "Secret") else []
        named = set(catalog.named_like(resource))
        for document in catalog.likeliest_first(
            (d for d in chain(catalog.settings, texts) if d not in named), resource
        ):
            yield from spots_in(document, field)

    def _unlikely(self, field: Field) -> Iterator[Spot]:
        """Only Kustomize moves values between manifests, with replacements and with patches for a selector."""
        catalog = self.catalog
        if not catalog.kustomizations:
            return
        named, settings = set(catalog.named_like(field.resource)), set(catalog.settings)
        texts = [] if field.resource.kind in ("ConfigMap", "Secret") else catalog.texts
        documents = (document for document in chain(catalog.manifests, texts) if document not in settings)
        for document in catalog.likeliest_first((d for d in documents if field.text in d.text), field.resource):
            for spot in spots_in(document, field):
                if spot.shown == field.text and not (document in named and _is_same_field(spot, field)):
                    yield spot

    def _in_definition(self, spot: Spot, field: Field) -> Slot | None:
        """With no rival, the same value at the same place of the same resource needs no proof."""
        named = spot.document in self.catalog.named_like(field.resource)
        return spot.slot if named and spot.shown == field.text and _is_same_field(spot, field) else None

    def _evident_definition(self, resource: ResourceId) -> Slot | None:
        """With no tool about, a manifest that alone equals the rendered one."""
        if self.catalog.charts or self.catalog.kustomizations:
            return None
        rendered = self.prober.baseline[resource]
        same = (slot for slot in _manifests(self.catalog.named_like(resource)) if identical(slot.value, rendered))
        found = list(islice(same, 2))
        return found[0] if len(found) == 1 else None

    def _probe_definitions(self, resource: ResourceId) -> list[Slot]:
        templates = (document for document in self.catalog.settings if document.syntax == "template")
        documents = self.catalog.likeliest_first(chain(self.catalog.named_like(resource), templates), resource)
        candidates = (slot for slot in _manifests(documents) if could_give(slot.value["kind"], resource.kind))
        for batch in _batches(candidates):
            is_alone = len(batch) == 1 and batch[0].document.syntax == "yaml"
            if is_alone and dig(batch[0].value, "metadata", "name") == resource.name:
                return batch
            if found := self.prober.contributors(resource, batch):
                return found
        return []

    def _note(self, documents: Iterable[Document]) -> None:
        self.catalog.used.update(folder for document in documents for folder in folders_above(document.file))


def _batches(items: Iterator[T]) -> Iterator[list[T]]:
    """They grow, so that what is likely costs little, and what is not costs few renders."""
    size = FIRST_BATCH
    while batch := list(islice(items, size)):
        yield batch
        size = min(size * 8, MAX_MARKS)


def _manifests(documents: Iterable[Document]) -> Iterator[Slot]:
    for root in (document.root for document in documents if "kind" in document.text and document.root):
        items = root.at("items")
        slots = items.children if items and items.children else [root]
        yield from (slot for slot in slots if isinstance(dig(slot.value, "kind"), str))


def _whole(field: Field, slot: Slot) -> Hit:
    return Hit(Spot(slot.document, slot.node.content, slot.node.end, field.text, slot), 0, len(field.text))


def _is_explained(field: Field, spots: list[Spot]) -> bool:
    rest = field.text
    for spot in spots:
        rest = rest.replace(spot.shown, "")
    return bool(spots) and not any(map(str.isalnum, rest))


def _is_same_field(spot: Spot, field: Field) -> bool:
    return spot.slot is not None and spot.slot.agreement(field.path) == len(field.path)


def _spells_out(written: Slot | None, path: FieldPath, value: Any) -> bool:
    """A scalar that a template computes counts: its key is there."""
    slot = written and written.at(*path)
    return slot is not None and (identical(slot.value, value) or (slot.is_computed and slot.value is not None))
