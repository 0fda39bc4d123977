"""The two questions that callers ask: where is this field set, and how is it changed?"""

from collections.abc import Callable
from functools import cached_property

from bot.domain.findings import Location
from bot.domain.resources import FieldPath, ResourceId
from bot.manifests.files import Files
from bot.manifests.generated import stable_ids
from bot.manifests.trace.catalog import Catalog
from bot.manifests.trace.locations import locate
from bot.manifests.trace.origins import Origins
from bot.manifests.trace.probes import Prober


class Tracer:
    """It remembers what it has read and rendered, so make a new one after the files change."""

    def __init__(self, files: Files, shared: Callable[[str], bool] = lambda path: False) -> None:
        self._files, self._shared = files, shared

    def locate(self, resource: ResourceId, path: FieldPath, near: str | None = None) -> Location | None:
        resource = self._stable_ids.get(resource, resource)
        return locate(self._origins, resource, path, near) if resource in self._origins.prober.baseline else None

    @cached_property
    def _origins(self) -> Origins:
        return Origins(Catalog(self._files), Prober(self._files))

    @cached_property
    def _stable_ids(self) -> dict[ResourceId, ResourceId]:
        return stable_ids(self._origins.prober.rendered)
