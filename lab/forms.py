"""The ways in which the shop is written down: which folders of apps/shop go where, and how Argo CD reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lab.layout import Manifest

FOLDER = Path(__file__).parent / "apps" / "shop"

Tool = Literal["plain", "kustomize", "helm"]
FormName = Literal["plain", "kustomize", "helm", "multi-source"]


@dataclass(frozen=True)
class Repository:
    folders: tuple[str, ...]
    source: Manifest  # Its entry among the Application's sources, less the URL and the revision.
    suffix: str = ""  # Follows the shop's name in its own.

    def holds(self, path: str) -> bool:
        return path.partition("/")[0] in self.folders


@dataclass(frozen=True)
class Form:
    tool: Tool
    repositories: Sequence[Repository]


def _chart(value_file: str) -> Manifest:
    return {"path": "chart", "helm": {"valueFiles": [value_file]}}


FORMS: dict[FormName, Form] = {
    "plain": Form("plain", [Repository(("src", "manifests"), {"path": "manifests"})]),
    "kustomize": Form("kustomize", [Repository(("src", "kustomize"), {"path": "kustomize/overlays/production"})]),
    "helm": Form("helm", [Repository(("src", "chart", "environments"), _chart("../environments/production.yaml"))]),
    "multi-source": Form(
        "helm",
        [
            Repository(("src", "chart"), _chart("$values/environments/production.yaml")),
            Repository(("environments",), {"ref": "values"}, suffix="-values"),
        ],
    ),
}
