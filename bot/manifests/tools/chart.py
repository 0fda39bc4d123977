"""A chart with all its dependencies, gathered as plain files.

Helm follows links and `file://` dependencies wherever they lead, and writes what it fetches into the chart.
So it is never shown a checkout, only a copy of what was gathered here.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from bot.domain.errors import RenderError
from bot.domain.values import Json, dig
from bot.manifests.tools.archives import EXACT_VERSION, ChartRepositories, refuse_oversized, unpacked
from bot.manifests.tools.checkout import Checkout
from bot.manifests.yaml import load_all

MAX_NESTING = 20

_PACKED_SUBCHART = re.compile(r"(charts/[^/]+/)*charts/[^/]+\.tgz")
_SUBCHART_METADATA = re.compile(r"charts/[^/_.][^/]*/Chart\.yaml")


class Chart:
    def __init__(self, origin: str) -> None:
        self.files: dict[str, bytes] = {}
        self._origins = {"": "" if origin == "." else f"{origin}/"}
        self._size = 0

    @classmethod
    def from_archive(cls, archive: bytes, name: str) -> Self:
        chart = cls(name)
        chart._add_archive("", archive, name)
        return chart

    @classmethod
    def from_folder(cls, checkout: Checkout, folder: Path, repositories: ChartRepositories | None) -> Self:
        """With no `repositories`, only the dependencies that are in the checkout."""
        chart = cls(checkout.name(folder))
        chart._add_folder("", checkout, folder)
        for index, dependency in enumerate(list(chart._missing_dependencies())):
            name, url, prefix = (
                str(dependency["name"]),
                str(dependency["repository"]),
                f"charts/{index}.dependency/",
            )
            if url.startswith("file://"):
                source = checkout.locate(folder / url.removeprefix("file://"), chart.origin_of("Chart.yaml"))
                if not source.is_dir():
                    raise RenderError(f"the dependency {url} does not exist", chart.origin_of("Chart.yaml"))
                chart._origins[prefix] = f"{checkout.name(source)}/"
                chart._add_folder(prefix, checkout, source)
            elif repositories:
                chart._origins[prefix] = f"{name}/"
                chart._add_archive(prefix, repositories.archive(url, name, chart._version_of(dependency)), name)
        return chart

    def origin_of(self, path: str) -> str:
        """Where a gathered file is in the repository."""
        prefix = max(filter(path.startswith, self._origins), key=len)
        return self._origins[prefix] + path.removeprefix(prefix)

    def path_of_template(self, template: str) -> str:
        """Helm calls a template `CHART/charts/SUBCHART/templates/FILE`: by names, not by folders."""
        path = template.partition("/")[2]
        if match := re.match(r"charts/([^/]+)/(.+)", path):
            aliases = {item.get("alias"): item["name"] for item in self._dependencies("Chart.yaml")}
            folder = self._subcharts().get(str(aliases.get(match[1], match[1])))
            path = folder + match[2] if folder else path
        return path

    def _add(self, path: str, content: bytes) -> None:
        self._size += len(content)
        refuse_oversized(self._size, len(self.files) + 1, self.origin_of("Chart.yaml"))
        if _PACKED_SUBCHART.fullmatch(path):
            self._add_archive(f"{path}.unpacked/", content, self.origin_of(path))
        else:
            self.files[path] = content

    def _add_archive(self, prefix: str, archive: bytes, file: str) -> None:
        self._refuse_deep(prefix)
        for path, content in unpacked(archive, file).items():
            self._add(prefix + path, content)

    def _add_folder(self, prefix: str, checkout: Checkout, folder: Path) -> None:
        self._refuse_deep(prefix)
        for entry in sorted(folder.iterdir()):
            real = checkout.locate(entry)
            if real.is_file():
                self._add(prefix + entry.name, checkout.read(entry))
            elif real.is_dir() and entry.name != ".git":
                self._add_folder(f"{prefix}{entry.name}/", checkout, real)

    def _refuse_deep(self, prefix: str) -> None:
        """This also ends a cycle of links."""
        if prefix.count("/") > MAX_NESTING:
            raise RenderError(f"folders nest deeper than the limit of {MAX_NESTING}", self.origin_of("Chart.yaml"))

    def _document(self, path: str) -> Any:
        return next(iter(load_all(self.files.get(path, b""), self.origin_of(path))), None)

    def _dependencies(self, *paths: str) -> list[Json]:
        """Helm reports the malformed ones."""
        lists = [dig(self._document(path), "dependencies") for path in paths]
        return [item for items in lists if isinstance(items, list) for item in items if dig(item, "name")]

    def _subcharts(self) -> dict[str, str]:
        return {
            str(dig(self._document(path), "name")): path.removesuffix("Chart.yaml")
            for path in self.files
            if _SUBCHART_METADATA.fullmatch(path)
        }

    def _missing_dependencies(self) -> Iterator[Json]:
        present = self._subcharts()
        for dependency in self._dependencies("Chart.yaml", "requirements.yaml"):
            if dependency.get("repository") and str(dependency["name"]) not in present:
                yield dependency

    def _version_of(self, dependency: Json) -> str:
        """The lock decides within a range. One that contradicts an exact version fails in Argo CD too."""
        wanted = str(dependency.get("version", ""))
        lock = next((path for path in ("Chart.lock", "requirements.lock") if path in self.files), None)
        if lock is None:
            return wanted
        for item in self._dependencies(lock):
            locked = str(item.get("version"))
            fits = locked.removeprefix("v") == wanted.removeprefix("v") or not EXACT_VERSION.fullmatch(wanted)
            if item["name"] == dependency["name"] and fits:
                return locked
        raise RenderError(f"out of sync with the dependency {dependency['name']} {wanted}", self.origin_of(lock))
