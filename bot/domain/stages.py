"""Where a fix is tried: the only namespaces in which SDO writes."""

from contextlib import AbstractContextManager
from typing import Protocol

from bot.domain.errors import PermanentError
from bot.domain.ports import Environment
from bot.domain.resources import ResourceId
from bot.domain.values import Json


class NoRehearsalError(PermanentError):
    """No safe namespace can be had. Its message goes into the verdict."""


class RefusedError(PermanentError):
    """The API server would not take a manifest. Its message is the server's own."""


class Stage(Protocol):
    """One namespace of the pool, empty when handed over, and shown to be sealed."""

    @property
    def namespace(self) -> str: ...

    @property
    def environment(self) -> Environment:
        """Of the pool's cluster, which need not be production's."""

    def apply(self, manifest: Json) -> None:
        """Creates or updates it in this namespace; a field that an earlier apply set and this one lacks is removed."""

    def delete(self, resource: ResourceId) -> None:
        """With its pods, and without waiting. It need not exist."""

    def run_python(self, source: str, argument: str, seconds: float) -> str:
        """Runs a script of SDO's own in a pod here, with only the standard library, and gives what it printed."""


class Pool(Protocol):
    def stage(self) -> AbstractContextManager[Stage]:
        """Waits a while for a free one, and wipes it afterwards. Raises NoRehearsalError."""
