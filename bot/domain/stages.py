"""Where a fix is tried: the only namespaces in which SDO writes."""

from contextlib import AbstractContextManager
from typing import Protocol

from bot.domain.errors import PermanentError
from bot.domain.ports import Environment
from bot.domain.resources import ResourceId
from bot.domain.values import Json

RUNNER = "sdo-runner"  # Begins the name of each pod that a stage runs for SDO, and not for the application.
# All that a stage takes, with each kind's API version and plural. A controller outside would act on anything else.
STAGE_KINDS = {
    "Deployment": ("apps/v1", "deployments"),
    "StatefulSet": ("apps/v1", "statefulsets"),
    "Job": ("batch/v1", "jobs"),
    "Pod": ("v1", "pods"),
    "Service": ("v1", "services"),
    "PersistentVolumeClaim": ("v1", "persistentvolumeclaims"),
    "ConfigMap": ("v1", "configmaps"),
    "Secret": ("v1", "secrets"),
    "ServiceAccount": ("v1", "serviceaccounts"),
}


class NoRehearsalError(PermanentError):
    """No safe namespace can be had. Its message goes into the verdict."""


class RefusedError(PermanentError):
    """The API server would not take a manifest. Its message is the server's own."""


class Stage(Protocol):
    """One namespace of the pool, shown to be sealed, and empty but for SDO's own pods, `sdo-runner*`."""

    @property
    def namespace(self) -> str: ...

    @property
    def environment(self) -> Environment:
        """Of the pool's cluster, which need not be production's."""

    @property
    def image(self) -> str:
        """Of SDO's own pods. It has python3."""

    def apply(self, manifest: Json) -> None:
        """Creates or updates it in this namespace; a field that an earlier apply set and this one lacks is removed."""

    def delete(self, resource: ResourceId) -> None:
        """With its pods, and without waiting. It need not exist."""

    def run_python(self, source: str, argument: str, seconds: float, pod: Json | None = None) -> str:
        """Runs a script of SDO's own in a pod here, with only the standard library, and gives what it printed.

        `argument` is its `sys.argv[1]`. `pod` holds fields of the pod's spec; calls with the same ones share a pod.
        Raises TemporaryError if the script fails or overruns.
        """


class Pool(Protocol):
    def stage(self) -> AbstractContextManager[Stage]:
        """Waits a while for a free one, and wipes it afterwards. Entering and leaving raise NoRehearsalError."""
