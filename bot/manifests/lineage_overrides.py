"""Settings of a live Application that are not in Git, and the commands that would take them back."""

import shlex
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bot.domain.applications import TOOLS, Application, Source
from bot.domain.values import dig
from bot.manifests.images import Image

_Flags = tuple[str, ...]
"""Of `argocd app unset`. Empty if it has none for the setting."""

_PLAIN: dict[str, _Flags] = {
    "helm.values": ("--values-literal",),
    "helm.valuesObject": ("--values-literal",),
    "kustomize.namePrefix": ("--nameprefix",),
    "kustomize.nameSuffix": ("--namesuffix",),
    "kustomize.namespace": ("--kustomize-namespace",),
}


@dataclass(frozen=True)
class Override:
    """Its value may be a secret, so redact what is shown of it."""

    app: Application
    source: int
    field: str  # Such as `helm.parameters[image.tag]`.
    value: Any
    flags: _Flags

    @property
    def unset_command(self) -> str:
        """An editor, where no flag does it or the ApplicationSet would take the change back."""
        key = self.app.key
        if self.app.generator:
            return shlex.join(["kubectl", "edit", "applicationset", self.app.generator, "--namespace", key.namespace])
        if not self.flags:
            return shlex.join(["argocd", "app", "edit", str(key)])
        position = ["--source-position", str(self.source + 1)] if self.app.multi_source else []
        return shlex.join(["argocd", "app", "unset", str(key), *position, *self.flags])


def overrides(live: Application, in_git: Sequence[Source], on_a_branch: Container[int]) -> list[Override]:
    """`in_git` is empty if nothing in Git declares the application. To follow a branch overrides nothing."""
    declared = {(index, field): value for index, source in enumerate(in_git) for field, value, _ in _settings(source)}
    return [
        Override(live, index, field, value, flags)
        for index, source in enumerate(live.sources)
        for field, value, flags in _settings(source)
        if declared.get((index, field)) != value and (in_git or field != "targetRevision" or index not in on_a_branch)
    ]


def _settings(source: Source) -> Iterator[tuple[str, Any, _Flags]]:
    yield "targetRevision", source.target_revision, ()
    for tool in TOOLS:
        for key, value in dig(source.spec, tool, default={}).items():
            field = f"{tool}.{key}"
            if items := [item for entry in (value if isinstance(value, list) else []) if (item := _item(field, entry))]:
                yield from ((f"{field}[{name}]", setting, flags) for name, setting, flags in items)
            else:
                yield field, value, _PLAIN.get(field, ())


def _item(field: str, entry: Any) -> tuple[str, Any, _Flags] | None:
    """Of a list whose items the command line knows by name."""
    name = dig(entry, "name")
    match field:
        case "helm.parameters":
            return name, entry.get("value", ""), ("--parameter", name)
        case "helm.valueFiles":
            return entry, entry, ("--values", entry)
        case "kustomize.images":
            name = Image.parse(entry.partition("=")[0]).name
            return name, entry, ("--kustomize-image", name)
        case "kustomize.replicas":
            return name, entry.get("count"), ("--kustomize-replica", name)
        case "plugin.env":
            return name, entry.get("value", ""), ("--plugin-env", name)
    return None
