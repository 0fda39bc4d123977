"""Tools that go from a rendered field to the line that sets it, through Helm and Kustomize."""

from typing import Annotated, Any

from pydantic import Field

from bot.agents.tools import ToolError
from bot.diagnosis.case import Case
from bot.diagnosis.redaction import MARK
from bot.domain.resources import FieldChange, FieldPath, Rendering, ResourceId
from bot.domain.values import Json
from bot.manifests.diff import value_at
from bot.manifests.fields import parse_field
from bot.manifests.generated import without_hashes
from bot.manifests.trace import Tracer
from bot.manifests.workspace import Workspace

Resource = Annotated[str, Field(description="Kind/name")]
FieldName = Annotated[str, Field(description="As the brief spells it: containers[web].env[PORT].value")]
CONTEXT_LINES = 4


class FieldTools:
    def __init__(self, case: Case, workspace: Workspace) -> None:
        self._case, self._workspace = case, workspace

    def trace(self, resource: Resource, field: FieldName) -> str:
        """The file and line that decide a rendered field, with the lines around it."""
        id_, path = self._resolve(self._workspace.render(), resource, field)
        location = self._tracer().locate(id_, path)
        if location is None:
            raise ToolError("No file of the repository sets it: it comes from a chart's default or the Application.")
        lines = self._case.redactor.text(self._workspace.read(location.file) or "").split("\n")
        around = lines[max(location.line - 1 - CONTEXT_LINES, 0) : location.line + CONTEXT_LINES]
        shared = " (other applications use this file too)" if self._case.siblings.shared(location.file) else ""
        return "\n".join([f"{location}{shared}", *(line.rstrip() for line in around)])

    def set_field(self, resource: Resource, field: FieldName, value: Any) -> str:
        """Make a rendered field equal `value` (null removes it) by editing the narrowest source that wins. It is
        checked by rendering, and refused if anything else would change."""
        if MARK in str(value):
            raise ToolError("Redacted text cannot be written.")
        rendering = self._workspace.render()
        id_, path = self._resolve(rendering, resource, field)
        change = FieldChange(resource=id_, path=path, old=value_at(rendering, id_, path), new=value)
        diffs = []
        for file, text in self._tracer().edit(change, narrow=True).items():
            diffs.append(self._case.file_diff(file, self._workspace.read(file), text))
            self._workspace.write(file, text)
        return "\n".join(diffs) or "It has that value already."

    def _tracer(self) -> Tracer:
        return Tracer(self._workspace, shared=self._case.siblings.shared)

    def _resolve(self, rendering: Rendering, resource: str, field: str) -> tuple[ResourceId, FieldPath]:
        id_, manifest = find_resource(without_hashes(rendering), resource)
        return id_, parse_field(manifest, field)


def find_resource(rendering: Rendering, spelled: str) -> tuple[ResourceId, Json]:
    for id_, manifest in rendering.items():
        if spelled.lower() == str(id_).lower():
            return id_, manifest
    raise ToolError(f"{spelled} is not rendered. These are: {', '.join(map(str, rendering))}.")
