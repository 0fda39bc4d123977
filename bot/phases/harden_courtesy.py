"""Work that nobody waits for hands its rehearsal namespace back when a repair is kept waiting for one."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass

from bot.domain.conversation import Reply, Request
from bot.domain.errors import TemporaryError
from bot.domain.ports import Model
from bot.domain.stages import Pool, Stage
from bot.phases.services import Services
from bot.rehearsal.scenes import Clock

# Taking a free namespace is quicker than this.
WAITING_SECONDS = 5


class GaveWayError(TemporaryError):
    def __init__(self) -> None:
        super().__init__("a repair needs the rehearsal namespace")


class WatchedPool:
    """The pool as repairs use it."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._asked_at: dict[object, float] = {}

    @property
    def is_wanted(self) -> bool:
        return any(time.monotonic() - at >= WAITING_SECONDS for at in list(self._asked_at.values()))

    @contextmanager
    def stage(self) -> Iterator[Stage]:
        with ExitStack() as held:
            self._asked_at[held] = time.monotonic()
            try:
                stage = held.enter_context(self._pool.stage())
            finally:
                del self._asked_at[held]
            yield stage


@dataclass(frozen=True)
class _Courteous:
    model: Model
    give_way: Callable[[], None]

    def reply(self, request: Request) -> Reply:
        self.give_way()
        return self.model.reply(request)


class Courtesy:
    """A pool, a model and a clock, each of which raises GaveWayError from then on."""

    def __init__(self, services: Services, for_repairs: WatchedPool | None = None) -> None:
        self._services = services
        self.for_repairs = for_repairs or (WatchedPool(services.pool) if services.pool else None)
        self.clock = Clock(services.now, self._sleep)
        self.gave_way = False

    def another(self) -> "Courtesy":
        """For other work, which gives way to the same repairs."""
        return Courtesy(self._services, self.for_repairs)

    def stage(self) -> AbstractContextManager[Stage]:
        assert self._services.pool is not None
        self.gave_way = False
        self._give_way()
        return self._services.pool.stage()

    def stand_back(self) -> None:
        """After giving way, for the repair to take the namespace."""
        time.sleep(WAITING_SECONDS)

    def model(self, model: Model | None) -> Model:
        assert model is not None
        return _Courteous(model, self._give_way)

    def _sleep(self, seconds: float) -> None:
        self._give_way()
        time.sleep(seconds)

    def _give_way(self) -> None:
        self.gave_way = self.gave_way or (self.for_repairs is not None and self.for_repairs.is_wanted)
        if self.gave_way:
            raise GaveWayError
