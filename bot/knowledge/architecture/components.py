"""What is known about an application without a model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from posixpath import dirname
from typing import NamedTuple

from bot.domain.resources import ResourceId
from bot.domain.values import Json
from bot.manifests.tools.directory import MANIFEST_EXTENSIONS


class Setting(NamedTuple):
    name: str
    value: str
    file: Callable[[], str | None]
    """Where it is set. Asked only when shown: for a chart, the answer takes a rendering."""
    via: str = ""
    """The ConfigMap or Secret that holds it."""


class Dependency(NamedTuple):
    target: str
    """A component, or a host that is none of them."""
    through: str
    """The setting that gives the address, or the file of code that names it."""
    is_configured: bool = True


class Build(NamedTuple):
    dockerfile: str
    base: str
    command: str
    ports: Sequence[str]
    environment: Mapping[str, str]
    steps: Sequence[tuple[str, str]] = ()
    """Each instruction of the stage, and of those that it is built on, with its text."""


@dataclass
class Component:
    name: str
    kind: str
    resource: ResourceId | None = None
    defined_in: Callable[[], str | None] = lambda: None
    images: list[str] = field(default_factory=list)
    command: list[str] = field(default_factory=list)
    ports: list[str] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)
    """The names by which others call it."""
    reached_at: list[str] = field(default_factory=list)
    exposed_by: list[str] = field(default_factory=list)
    probes: list[str] = field(default_factory=list)
    resources: list[str] = field(default_factory=list)
    mounts: list[str] = field(default_factory=list)
    starts_after: list[str] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    dependencies: list[Dependency] = field(default_factory=list)
    risks: list[str] = field(default_factory=list)
    source: list[str] = field(default_factory=list)
    """Folders and files."""
    build: Build | None = None
    variables_read: dict[str, str] = field(default_factory=dict)
    """With a file that reads each."""

    @property
    def drawn_from(self) -> list[str]:
        return [*self.source, *([self.build.dockerfile] if self.build else [])]

    @property
    def variables_unset(self) -> list[str]:
        given = {setting.name for setting in self.settings} | set(self.build.environment if self.build else ())
        return sorted(self.variables_read.keys() - given)


@dataclass
class Facts:
    application: str
    components: list[Component]
    origins: list[str]
    """The manifests, charts, overlays or Compose file that the components come from."""
    manifests: Sequence[Json] = ()
    """For the redactor to learn secrets from."""
    other_forms: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    undeployed: list[str] = field(default_factory=list)
    """Folders with a Dockerfile that no component is built from."""

    @property
    def places(self) -> list[str]:
        """The origins, with many files given as their folders."""
        is_file = [origin.endswith(MANIFEST_EXTENSIONS) for origin in self.origins]
        folders = (dirname(o) or "." if file else o for o, file in zip(self.origins, is_file, strict=True))
        return list(dict.fromkeys(folders)) if sum(is_file) > 2 else self.origins

    def callers(self, name: str) -> list[str]:
        return [each.name for each in self.components if any(d.target == name for d in each.dependencies)]


def start_order(needs: Mapping[str, set[str]]) -> Iterator[list[str]]:
    """Each group needs only earlier ones. Those that need each other come together."""
    reach = {name: _reachable(name, needs) for name in needs}
    while reach:
        group = [
            name for name, others in reach.items() if all(name in reach[other] for other in others if other in reach)
        ]
        yield group
        reach = {name: others for name, others in reach.items() if name not in group}


def _reachable(name: str, needs: Mapping[str, set[str]]) -> set[str]:
    found, pending = {name}, [name]
    while pending:
        new = needs.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found
