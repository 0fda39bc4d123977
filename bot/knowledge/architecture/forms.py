"""The facts about a path on disk, which may hold the same application in several forms, or only its source."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from posixpath import basename, commonpath, dirname

from bot.diagnosis.topology.alternatives import groups, merged
from bot.domain.errors import PermanentError, RenderError, SdoError
from bot.domain.ports import Templater
from bot.domain.resources import FieldPath, Rendering, ResourceId
from bot.knowledge.architecture.builds import COMPOSE, composed
from bot.knowledge.architecture.codebase import ASIDE, Codebase
from bot.knowledge.architecture.components import Facts
from bot.knowledge.architecture.source_map import SourceMap
from bot.knowledge.architecture.workloads import Locate, Workloads
from bot.manifests.files import Files
from bot.manifests.identity import by_identity
from bot.manifests.local import NAMESPACE, TOOL_FILES, declares_a_part, local_sources
from bot.manifests.tools.directory import MANIFEST_EXTENSIONS, manifests_of
from bot.manifests.trace import Tracer

MOST_RENDERED = 100


@dataclass(frozen=True)
class Form:
    origins: list[str]
    rendering: Rendering
    locate: Locate

    @property
    def place(self) -> str:
        return commonpath(self.origins) or "."


def traced(files: Files, prefix: str = "") -> Locate:
    tracer = Tracer(files)

    @cache
    def locate(resource: ResourceId, path: FieldPath) -> str | None:
        with suppress(PermanentError):
            if location := tracer.locate(resource, path):
                return prefix + location.file
        return None

    return locate


def facts_of(application: str, form: Form, source_map: SourceMap) -> Facts:
    workloads = Workloads(form.rendering, form.locate)
    for component in workloads.components:
        source_map.place(component)
    workloads.connect(source_map.mentions)
    source_map.search(workloads.components)
    return Facts(application, workloads.components, form.origins, list(form.rendering.values()))


class Reading(ExitStack):
    """Its facts can be asked where a setting is made for as long as it is open."""

    def __init__(self, root: Path, place: str, codebase: Codebase, templater: Templater, application: str) -> None:
        super().__init__()
        self._root, self._place, self._codebase, self._templater = root, place, codebase, templater
        self._application, self._source_map = application, SourceMap(codebase, application, place)
        self._release = application.rpartition("_")[2]  # As Argo CD names it: without the namespace.
        self.unread: dict[str, str] = {}
        """Why each file or folder was passed over."""

    def facts(self, values: Sequence[Path]) -> Facts:
        if values or basename(self._place) in TOOL_FILES or self._is_tool_folder(self._place):
            forms = [self._templated(self._place, values)]
        else:
            forms = self._forms()
        facts = self._from_manifests(forms) or self.from_source()
        used = {place for component in facts.components for place in map(dirname, component.drawn_from)}
        facts.undeployed = [f for f in self._dockerized() if f not in used and not (f == "." and "" in used)]
        facts.unread = sorted(self.unread)
        return facts

    def _from_manifests(self, forms: list[Form]) -> Facts | None:
        """The fullest form. Where each service has its own, others join it if they deploy only other code."""
        deployed = [(form, built, count) for form in forms for built, count in [self._deploys(form)] if count]
        deployed.sort(key=lambda each: (-len(each[1]), -each[2], self._preference(each[0])))
        chosen: list[Form] = []
        covered: set[str] = set()
        for form, built, _ in deployed:
            if not chosen or (built and covered and not built & covered):
                chosen.append(form)
                covered |= built
        if not chosen:
            return None
        facts = facts_of(self._application, _joined(chosen), self._source_map)
        others = {form.place for form, _, _ in deployed} - {".", *(form.place for form in chosen)}
        facts.other_forms = sorted(place for place in others if not place.startswith(tuple(f"{o}/" for o in others)))
        return facts

    def _preference(self, form: Form) -> tuple[bool, bool, bool, int, str]:
        """Plain manifests beside a chart or an overlay are often generated; a chart's defaults are no deployment."""
        is_plain, is_chart = not self._is_tool_folder(form.place), f"{form.place}/Chart.yaml" in self._codebase
        return "prod" not in re.split(r"\W|uction", form.place), is_plain, is_chart, form.place.count("/"), form.place

    def _deploys(self, form: Form) -> tuple[set[str], int]:
        components = Workloads(form.rendering, form.locate).components
        for component in components:
            self._source_map.place(component)
        return {component.source[0] for component in components if component.source}, len(components)

    def from_source(self) -> Facts:
        files = [path for path in self._own() if COMPOSE.search(path) and "test" not in basename(path)]
        nearest_first = sorted(files, key=lambda path: (path.count("/"), len(path)))
        found = (([path], services) for path in nearest_first if (services := composed(self._codebase, path)))
        origins, components = next(found, ([], []))
        for component in components:
            self._source_map.place(component)
        if not components:
            has_code = self._codebase.program([self._place])
            folders = self._dockerized() or ([self._place] if has_code else [])
            components = [self._source_map.built_from(folder) for folder in folders]
            names = [component.name for component in components]
            for component in (each for each in components if names.count(each.name) > 1):
                component.name = component.source[0]
        if not components:
            reason = next(iter(self.unread.values()), "it holds no workload, Compose file, Dockerfile or code")
            raise PermanentError(f"Nothing to describe in {self._root / self._place}: {reason}")
        self._source_map.search(components)
        settings = [{"name": each.name, "value": each.value} for c in components for each in c.settings]
        return Facts(self._application, components, origins, [{"env": settings}])

    def _forms(self) -> list[Form]:
        own, forms = self._own(), []
        folders = sorted({dirname(path) for path in own if basename(path) in TOOL_FILES}, key=lambda f: (len(f), f))
        charts = tuple(f"{folder}/" for folder in folders if f"{folder}/Chart.yaml" in self._codebase)
        outermost = [folder for folder in folders if not folder.startswith(charts)]
        if len(outermost) > MOST_RENDERED:
            raise PermanentError(f"There are over {MOST_RENDERED} charts and overlays here. Give one application's.")
        for folder in outermost:
            with self._passing_over(folder):
                paths = (path for name in TOOL_FILES if (path := f"{folder}/{name}") in self._codebase)
                if not any(declares_a_part(self._codebase.text(path).encode(), path) for path in paths):
                    forms.append(self._templated(folder, ()))
        templated = tuple(f"{folder}/" for folder in folders)
        return [*forms, *self._plain(path for path in own if not path.startswith(templated))]

    def _plain(self, paths: Iterable[str]) -> Iterator[Form]:
        plain = {}
        for path in (path for path in paths if path.endswith(MANIFEST_EXTENSIONS)):
            with self._passing_over(path):
                text = self._codebase.text(path) if path.endswith(".json") else self._codebase.read(path) or ""
                if "apiVersion" in text and "metadata" in text and "skaffold" not in basename(path):
                    plain[path] = by_identity(manifests_of(text.encode(), path), NAMESPACE)
        # Two folders that define the same things are two forms, even if they name different namespaces.
        unplaced = {path: {id_._replace(namespace=""): m for id_, m in each.items()} for path, each in plain.items()}
        for files_together in (variant for group in groups(unplaced) for variant in group.variants() if variant):
            variant = {path: plain[path] for path in files_together}
            files = {resource: path for path, rendering in variant.items() for resource in rendering}
            yield Form(list(variant), merged(variant), _by_resource(files))

    def _templated(self, place: str, values: Sequence[Path]) -> Form:
        files = self.enter_context(local_sources(self._root / place, self._templater, values, self._release))
        prefix = files.root.relative_to(self._root).as_posix() if files.root.is_relative_to(self._root) else "."
        return Form([place], files.render(), traced(files, f"{prefix}/".removeprefix("./")))

    def _own(self) -> list[str]:
        """Without examples and tests, unless there is nothing else."""
        paths = self._codebase.under(self._place)
        return [path for path in paths if not ASIDE.search(path.removeprefix(f"{self._place}/"))] or paths

    def _dockerized(self) -> list[str]:
        own = set(self._own())
        return sorted(folder for folder, path in self._source_map.dockerfiles.items() if path in own)

    def _is_tool_folder(self, folder: str) -> bool:
        return any((self._root / folder / name).is_file() for name in TOOL_FILES)

    @contextmanager
    def _passing_over(self, place: str) -> Iterator[None]:
        try:
            yield
        except SdoError as error:
            is_placed = isinstance(error, RenderError) and (error.file or "").startswith(place)
            self.unread[place] = str(error) if is_placed else f"{place}: {error}"


def _by_resource(files: dict[ResourceId, str]) -> Locate:
    return lambda resource, _: files.get(resource)


def _joined(forms: Sequence[Form]) -> Form:
    owners = {resource: form for form in reversed(forms) for resource in form.rendering}

    def locate(resource: ResourceId, path: FieldPath) -> str | None:
        # What Kustomize generates is asked for without its hash.
        asked = [owners[resource]] if resource in owners else forms
        return next(filter(None, (form.locate(resource, path) for form in asked)), None)

    rendering = {resource: form.rendering[resource] for resource, form in owners.items()}
    return Form([origin for form in forms for origin in form.origins], rendering, locate)
