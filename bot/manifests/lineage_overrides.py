"""Settings of a live Application that are not in Git, and the commands that would change them."""

import shlex
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from bot.domain.applications import TOOLS, Application, Source
from bot.domain.values import dig


class _Flags(NamedTuple):
    """`set` is followed by `prefix` and the value."""

    set: str | None = None
    unset: tuple[str, ...] = ()
    prefix: str = ""


_PLAIN = {
    "helm.values": _Flags("--values-literal-file", ("--values-literal",)),
    "helm.valuesObject": _Flags("--values-literal-file", ("--values-literal",)),
    "helm.releaseName": _Flags("--release-name"),
    "kustomize.namePrefix": _Flags("--nameprefix", ("--nameprefix",)),
    "kustomize.nameSuffix": _Flags("--namesuffix", ("--namesuffix",)),
    "kustomize.namespace": _Flags("--kustomize-namespace", ("--kustomize-namespace",)),
    "directory.include": _Flags("--directory-include"),
    "directory.exclude": _Flags("--directory-exclude"),
}


@dataclass(frozen=True)
class Override:
    """Its value may be a secret, so redact what is shown of it."""

    app: Application
    source: int
    field: str  # Such as `helm.parameters[image.tag]`.
    value: Any
    flags: _Flags

    def set_command(self, value: str) -> str:
        """For inline Helm values, `value` is the name of a file that holds all of them."""
        return self._command("set", (self.flags.set, self.flags.prefix + value) if self.flags.set else ())

    @property
    def unset_command(self) -> str:
        return self._command("unset", self.flags.unset)

    def _command(self, verb: str, flags: Sequence[str]) -> str:
        """An editor, where no flag does it or the ApplicationSet would take the change back."""
        key = self.app.key
        if self.app.generator:
            return shlex.join(["kubectl", "edit", "applicationset", self.app.generator, "--namespace", key.namespace])
        if not flags:
            return shlex.join(["argocd", "app", "edit", str(key)])
        position = ["--source-position", str(self.source + 1)] if self.app.multi_source else []
        return shlex.join(["argocd", "app", verb, str(key), *position, *flags])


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
    yield "targetRevision", source.target_revision, _Flags("--revision")
    for tool in TOOLS:
        for key, value in dig(source.spec, tool, default={}).items():
            field = f"{tool}.{key}"
            if items := [item for entry in (value if isinstance(value, list) else []) if (item := _item(field, entry))]:
                yield from ((f"{field}[{name}]", setting, flags) for name, setting, flags in items)
            else:
                yield field, value, _PLAIN.get(field, _Flags())


def _item(field: str, entry: Any) -> tuple[str, Any, _Flags] | None:
    """Of a list whose items the command line knows by name."""
    name = dig(entry, "name")
    match field:
        case "helm.parameters":
            flag = "--helm-set-string" if entry.get("forceString") else "--helm-set"
            return name, entry.get("value", ""), _Flags(flag, ("--parameter", name), f"{name}=")
        case "helm.valueFiles":
            return entry, entry, _Flags(unset=("--values", entry))
        case "kustomize.images":
            image = entry.partition("=")[0].partition("@")[0]
            name = image.rpartition(":")[0] if ":" in image.rpartition("/")[2] else image
            return name, entry, _Flags("--kustomize-image", ("--kustomize-image", name))
        case "kustomize.replicas":
            return name, entry.get("count"), _Flags("--kustomize-replica", ("--kustomize-replica", name), f"{name}=")
        case "plugin.env":
            return name, entry.get("value", ""), _Flags("--plugin-env", ("--plugin-env", name), f"{name}=")
    return None
