"""One source of an application, ready to render: its folder, its tool, and that tool's options."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from propcache import cached_property

from bot.domain.applications import TOOLS, Application, Source
from bot.domain.errors import RenderError, UnsupportedSourceError
from bot.domain.values import Json
from bot.manifests.tools.checkout import Checkout
from bot.manifests.tools.options import overridden

KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_VARIABLE = re.compile(r"\$(?:(\$)|\{([^}]*)\}|(\w+))")


@dataclass(frozen=True)
class Target:
    app: Application
    source: Source
    revision: str
    """What Argo CD last resolved the source to. It is the same for every export, so it causes no changes."""
    root: Path | None
    references: Mapping[str, Checkout]
    """The repositories that `$name/` stands for."""

    @cached_property
    def checkout(self) -> Checkout:
        if self.root is None:
            raise UnsupportedSourceError(f"{self.source.repo_url} is not a Git or chart repository that SDO reads")
        return Checkout(self.root)

    @cached_property
    def folder(self) -> Path:
        folder = self.checkout.locate(self.checkout.root / (self.source.path or ""))
        if not folder.is_dir():
            raise RenderError("the application's path is not a folder of the repository", self.source.path)
        return folder

    @cached_property
    def tool(self) -> str:
        if self.source.chart:
            return "helm"
        named = [tool for tool in TOOLS if tool in self._blocks]
        if len(named) > 1:
            raise RenderError(f"the source is set up for both {named[0]} and {named[1]}")
        if named:
            return named[0]
        if any((self.folder / name).is_file() for name in KUSTOMIZATION_FILES):
            return "kustomize"
        return "helm" if (self.folder / "Chart.yaml").is_file() else "directory"

    @property
    def options(self) -> Json:
        return self._blocks.get(self.tool) or {}

    def expand(self, text: str) -> str:
        """Fill in Argo CD's build environment. `$$` is a dollar sign, and an unknown variable is empty."""
        variables = {
            "$": "$",
            "ARGOCD_APP_NAME": self.app.key.name,
            "ARGOCD_APP_NAMESPACE": self.app.namespace,
            "ARGOCD_APP_PROJECT_NAME": self.app.project,
            "ARGOCD_APP_REVISION": self.revision,
            "ARGOCD_APP_REVISION_SHORT": self.revision[:7],
            "ARGOCD_APP_REVISION_SHORT_8": self.revision[:8],
            "ARGOCD_APP_SOURCE_PATH": self.source.path or "",
            "ARGOCD_APP_SOURCE_REPO_URL": self.source.repo_url,
            "ARGOCD_APP_SOURCE_TARGET_REVISION": self.source.target_revision,
        }
        return _VARIABLE.sub(lambda match: variables.get(match[1] or match[2] or match[3], ""), text)

    @cached_property
    def _blocks(self) -> Json:
        # Argo CD drops a block that sets nothing, such as `directory: {recurse: false}`.
        blocks = {
            tool: block
            for tool in TOOLS
            if (block := getattr(self.source, tool)) is not None and (tool == "plugin" or any(block.values()))
        }
        return blocks if self.source.chart else overridden(blocks, self.checkout, self.folder, self.app.key.name)


def targets(app: Application, roots: Sequence[Path | None]) -> Iterator[Target]:
    """Every source but those that only lend their files to another."""
    sources = list(zip(app.sources, roots, strict=True))
    references = {f"${source.ref}": Checkout(root) for source, root in sources if source.ref and root}
    revisions = dict(enumerate(app.revisions))
    for index, (source, root) in enumerate(sources):
        if source.path or source.chart or len(sources) == 1 or root is None:
            yield Target(app, source, revisions.get(index, ""), root, references)
