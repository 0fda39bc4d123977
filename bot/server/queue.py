"""A queue of keys. Duplicates collapse, and a key is with at most one worker at a time."""

import heapq
import itertools
import time
from collections.abc import Hashable
from threading import Condition
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)


class KeyedQueue(Generic[K]):
    def __init__(self) -> None:
        self._changed = Condition()
        self._due: dict[K, float] = {}
        self._schedule: list[tuple[float, int, K]] = []  # May hold entries that `_due` has since replaced.
        self._order = itertools.count()
        self._busy: set[K] = set()
        self._closed = False

    def put(self, key: K, delay: float = 0) -> None:
        """If the key is already waiting, the earlier time stands."""
        due = time.monotonic() + delay
        with self._changed:
            if due < self._due.get(key, float("inf")):
                self._due[key] = due
                self._enter(key)

    def take(self) -> K | None:
        """Waits for a key that is due; None once the queue is closed. Call `done` with it afterwards."""
        with self._changed:
            while not self._closed:
                wait = self._schedule[0][0] - time.monotonic() if self._schedule else None
                if wait is None or wait > 0:
                    self._changed.wait(wait)
                    continue
                due, _, key = heapq.heappop(self._schedule)
                if self._due.get(key) == due and key not in self._busy:
                    del self._due[key]
                    self._busy.add(key)
                    self._changed.notify()  # Another worker takes over the watch on the schedule.
                    return key
            return None

    def done(self, key: K) -> None:
        with self._changed:
            self._busy.discard(key)
            if key in self._due:
                self._enter(key)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _enter(self, key: K) -> None:
        heapq.heappush(self._schedule, (self._due[key], next(self._order), key))
        self._changed.notify()
