"""Judges an edit by what it renders."""

import re
from collections.abc import Callable
from typing import Any

from bot.domain.errors import PermanentError
from bot.domain.findings import Location
from bot.domain.resources import FieldChange, Rendering, ResourceId
from bot.manifests.diff import changes
from bot.manifests.paths import is_index, with_value
from bot.manifests.trace.probes import Prober
from bot.manifests.trace.writing import Proposal, overlay_of

Accept = Callable[[list[FieldChange]], bool]

_CHECKSUM = re.compile(r"[0-9a-f]{64}")


class NotEditableError(PermanentError):
    """No edit was found that makes the change and nothing else."""


class Trials:
    """Remembers why proposals failed, to choose the next ones and to explain a refusal."""

    def __init__(
        self, prober: Prober, change: FieldChange, accept: Accept | None, may_edit: Callable[[str], bool]
    ) -> None:
        self._prober, self._change, self._accept, self.may_edit = prober, change, accept, may_edit
        self._tried: list[dict[str, str | None]] = []
        self._obstacle = ""
        self.too_wide: list[FieldChange] = []
        """What else the first proposal that made the change would have changed."""
        self.unusable: list[Proposal] = []
        """They might do elsewhere."""

    def attempt(self, proposal: Proposal) -> dict[str, str | None] | None:
        overlay = overlay_of(proposal)
        if overlay in self._tried or all(overlay[r.document.file] == r.document.source for r in proposal):
            return None
        self._tried.append(overlay)
        if shared := [file for file in overlay if not self.may_edit(file)]:
            obstacle = f"other applications use {shared[0]}, and no override in this one's own files has that effect"
        elif isinstance(after := self._prober.render(overlay), PermanentError):
            obstacle = f"the edit does not render: {after}"
        elif (further := _further_changes(self._prober.baseline, after, self._change)) is None:
            obstacle = "" if self._change.resource in after else "the edit would also rename or remove the resource"
        elif not further or (self._accept and self._accept(further)):
            return overlay
        else:
            self.too_wide = self.too_wide or further
            return None
        self._obstacle = self._obstacle or obstacle
        self.unusable.append(proposal)
        return None

    def refusal(self, location: Location | None) -> NotEditableError:
        if self.too_wide:
            first, more = self.too_wide[0], len(self.too_wide) - 1
            reason = f"the edit would also change {first.resource} {first.field}".rstrip()
            reason += f" and {more} more" if more else ""
        else:
            reason = (
                (self._obstacle or "no edit there or in the values has that effect")
                if location
                else "none of the files sets it"
            )
        place = f" ({location})" if location else ""
        return NotEditableError(f"cannot change {self._change.field} of {self._change.resource}{place}: {reason}")


def _further_changes(before: Rendering, after: Rendering, change: FieldChange) -> list[FieldChange] | None:
    """What else differs, or None if the change itself was not made."""
    manifest = with_value(before[change.resource], change.path, change.new)
    resource = change.resource
    if change.path in (("metadata", "name"), ("metadata", "namespace"), ("kind",), ("apiVersion",)):
        resource = ResourceId.of({"kind": ""} | manifest, resource.namespace)
    expected = {key: value for key, value in before.items() if key != change.resource} | {resource: manifest}
    # Adding or removing an item moves those after it.
    scope = change.path[:-1] if is_index(change.path[-1]) else change.path
    further = [other for other in changes(expected, after) if not _is_incidental(other)]
    for other in further:
        if other.resource in (resource, change.resource) and other.path[: len(scope)] == scope[: len(other.path)]:
            return None
    return further


def _is_incidental(change: FieldChange) -> bool:
    """A template may drop a mapping that is left empty, and a checksum is there to follow what it sums up."""
    if change.path[-2:-1] == ("annotations",) and all(_CHECKSUM.fullmatch(str(v)) for v in (change.old, change.new)):
        return True
    return change.new is None and _is_hollow(change.old)


def _is_hollow(value: Any) -> bool:
    return value == [] or (isinstance(value, dict) and all(map(_is_hollow, value.values())))
