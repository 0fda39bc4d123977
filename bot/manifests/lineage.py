"""An Application that is itself in Git: its settings, as each rendering of its parent declares them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

from bot.domain.applications import Application, Source
from bot.domain.errors import PermanentError, RenderError
from bot.domain.resources import Rendering
from bot.domain.values import Json, dig
from bot.manifests.lineage_sets import Generated
from bot.manifests.tools.options import refuse_malformed


class Lineage:
    def __init__(self, live: Application, deployed: Rendering, earlier: Iterable[Rendering]) -> None:
        """`deployed` is what the parent last gave the cluster, and `earlier` what it gave before, newest first."""
        self._live = live
        self.lags = False
        """Whether an ApplicationSet has changed, and the application has not yet changed with it."""
        if live.generator and not self._explains(deployed):
            with suppress(PermanentError):
                for before in islice(earlier, 1):
                    if self._explains(before):
                        deployed, self.lags = before, True
        self._spec = self._reader(deployed)
        self.in_git = self._sources(self._spec(deployed))
        """The sources that the live ones come from."""

    def at(self, parent: Rendering) -> Application:
        """What was set on the live Application, outside Git, stays set."""
        spec, live = self._spec(parent), self._live
        sources = self._sources(spec)
        if len(sources) == len(self.in_git) == len(live.sources):
            sources = tuple(map(_with_drift, sources, self.in_git, live.sources))
        return live.but(sources=sources, namespace=str(dig(spec, "destination", "namespace") or live.namespace))

    def _explains(self, parent: Rendering) -> bool:
        with suppress(PermanentError):
            sources = self._sources(self._reader(parent)(parent))
            return [source.spec for source in sources] == [source.spec for source in self._live.sources]
        return False

    def _reader(self, known: Rendering) -> Callable[[Rendering], Json]:
        spec_in = Generated(self._live, self._manifest(known)).spec_in if self._live.generator else _spec_in
        return lambda parent: spec_in(self._manifest(parent))

    def _manifest(self, parent: Rendering) -> Json:
        if (resource := self._live.declared_in) not in parent:
            raise RenderError(f"the parent's manifests have no {resource}")
        return parent[resource]

    def _sources(self, spec: Json) -> tuple[Source, ...]:
        sources, name = Source.all_in(spec), str(self._live.declared_in)
        if not sources:
            raise RenderError("it has no source", name)
        for source in sources:
            refuse_malformed(source.model_dump(), name)
        return sources


def _spec_in(application: Json) -> Json:
    spec: Json = dig(application, "spec", default={})
    return spec


def _with_drift(declared: Source, base: Source, live: Source) -> Source:
    if declared.spec == base.spec:
        return live
    (merged,) = Source.all_in({"source": _merged(declared.spec, base.spec, live.spec)})
    return merged.but(plugin=live.plugin) if live.plugin == {} else merged


def _merged(declared: Any, base: Any, live: Any) -> Any:
    """A three-way merge that the cluster wins. None stands for absent."""
    if live == base:
        return declared
    sides = declared, base, live
    if declared != base and all(isinstance(side, dict | None) for side in sides):
        keys = {**(declared or {}), **(live or {})}
        return {k: item for k in keys if (item := _merged(*(dig(side, k) for side in sides))) is not None} or None
    if declared != base and all(map(_is_named, sides)):
        by_name = ({item["name"]: item for item in side or []} for side in sides)
        return list((_merged(*by_name) or {}).values())
    return live


def _is_named(items: Any) -> bool:
    return items is None or (isinstance(items, list) and all(isinstance(dig(item, "name"), str) for item in items))
