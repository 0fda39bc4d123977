"""The namespaces that deploy/chart sets aside for rehearsals, found by their label."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from bot.adapters.pool_cluster import PoolCluster
from bot.adapters.pool_lease import Lease
from bot.adapters.pool_seal import Seal
from bot.adapters.pool_stage import NamespaceStage
from bot.adapters.pool_wipe import StuckError, wipe
from bot.domain.errors import PermanentError, SdoError, TemporaryError
from bot.domain.stages import NoRehearsalError
from bot.domain.values import Json, dig

log = logging.getLogger(__name__)
LABEL = "sdo-bot/pool"
POLL_SECONDS = 0.5


class NamespacePool:
    def __init__(
        self, cluster: PoolCluster, *, wait_seconds: float = 300, lease_seconds: int = 40, proof_seconds: float = 1800
    ) -> None:
        self._cluster = cluster
        self._wait_seconds, self._lease_seconds, self._proof_seconds = wait_seconds, lease_seconds, proof_seconds

    @contextmanager
    def stage(self) -> Iterator[NamespaceStage]:
        """A recent proof spares the wait for the canary, but nothing that ran counts until that too has reported."""
        with ExitStack() as held:
            seal, lease, stage = self._first_free(held)
            yield stage
            seal.prove(stage, lease)

    def tend(self) -> None:
        """Wipes what a crashed process left running, and renews proofs so that no incident waits for a canary."""
        with suppress(NoRehearsalError):
            for namespace in self._namespaces():
                try:
                    with ExitStack() as held:
                        self._enter(namespace, held, self._proof_seconds / 2, start=False)
                except SdoError as error:
                    log.warning("%s", error)

    def keep_tended(self) -> None:
        def forever() -> None:
            while True:
                with suppress(TemporaryError):
                    self.tend()
                time.sleep(self._proof_seconds / 6)

        threading.Thread(target=forever, name="pool", daemon=True).start()

    def _first_free(self, held: ExitStack) -> tuple[Seal, Lease, NamespaceStage]:
        deadline, waiting = time.monotonic() + self._wait_seconds, self._namespaces()
        while True:
            for namespace in list(waiting):
                try:
                    with ExitStack() as attempt:
                        if entered := self._enter(namespace, attempt, self._proof_seconds):
                            held.push(attempt.pop_all())
                            return entered
                except _UnfitError as error:
                    log.warning("%s", error)
                    waiting.remove(namespace)
                    if not waiting:
                        raise
            if time.monotonic() > deadline:
                raise NoRehearsalError(
                    f"No rehearsal namespace came free in {self._wait_seconds:g} s. Raise the chart's `pool.size`."
                )
            time.sleep(POLL_SECONDS)

    def _enter(
        self, namespace: Json, held: ExitStack, proof_seconds: float, *, start: bool = True
    ) -> tuple[Seal, Lease, NamespaceStage] | None:
        """None if it is in use."""
        try:
            seal = Seal(self._cluster, namespace)
            if (lease := Lease.take(self._cluster, seal.name, self._lease_seconds)) is None:
                return None
            # Not a daemon: a command that ends after its verdict still leaves nothing running.
            held.callback(threading.Thread(target=self._leave, args=(lease,), name="wipe", daemon=False).start)
            wipe(self._cluster, lease)
        except (PermanentError, StuckError) as error:
            raise _UnfitError(str(error)) from error
        stage = NamespaceStage(self._cluster, lease, seal.image, seal.witness())
        proven = seal.is_proven(lease, proof_seconds)
        if start or not proven:
            stage.start_runner()
        if not proven:
            seal.prove(stage, lease)
        return seal, lease, stage

    def _leave(self, lease: Lease) -> None:
        try:
            wipe(self._cluster, lease)
        except SdoError as error:
            log.warning("cannot wipe %s: %s", lease.namespace, error)
        finally:
            lease.release()

    def _namespaces(self) -> list[Json]:
        try:
            found = self._cluster.get("/api/v1/namespaces", labelSelector=LABEL)["items"]
        except PermanentError as error:
            raise NoRehearsalError(f"SDO may not look for its pool. {error}. See docs/pool.md.") from error
        if usable := [item for item in found if dig(item, "status", "phase") == "Active"]:
            return usable
        raise NoRehearsalError(
            "There is no pool of rehearsal namespaces. Install SDO's chart, or set SDO_POOL_KUBECONFIG to a cluster "
            "that has it; see docs/pool.md."
        )


class _UnfitError(NoRehearsalError):
    """This namespace will not do, but another may."""
