"""Feeds the queue from the watch and the timer, and works it off. Events only say where to look."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Thread

from bot.domain.alerts import Notification
from bot.domain.applications import AppKey, Application
from bot.domain.errors import SdoError, TemporaryError
from bot.domain.steps import Situation
from bot.phases.operator import Operator
from bot.server.queue import KeyedQueue

log = logging.getLogger(__name__)
WORKERS = 8
REWATCH_SECONDS = 1
REREAD_SECONDS = 60
FLUSH_SECONDS = 10
LONGEST_BACKOFF_SECONDS = 300
FRESH = timedelta(minutes=10)


class Dispatcher:
    def __init__(self, operator: Operator, queue: KeyedQueue[AppKey] | None = None) -> None:
        self._operator = operator
        self._queue = queue or KeyedQueue()
        self._stopping = Event()
        self._states: dict[AppKey, int] = {}  # A hash of each application as last seen.
        self._threads: dict[AppKey, str] = {}  # The repository in which an application waits for people.
        self._failures: dict[object, tuple[int, str]] = {}  # How many in a row, and the last one's message.

    @contextmanager
    def running(self) -> Iterator[None]:
        # Daemons: a stop need not wait for a model, since any step can be cut short and taken again.
        jobs: list[Callable[[], None]] = [
            lambda: self._repeat("watch", self._watch, REWATCH_SECONDS),
            lambda: self._repeat("reread", self._reread, REREAD_SECONDS),
            lambda: self._repeat("flush", self._flush, FLUSH_SECONDS),
            *[self._work] * WORKERS,
        ]
        for job in jobs:
            Thread(target=job, daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()
            self._queue.close()
            self._guarded("flush", self._flush)

    def application_changed(self, namespace: str | None, name: str) -> None:
        """Names that the watch has not seen are dropped, so a sender cannot fill the queue."""
        keys = [AppKey(namespace, name)] if namespace else [key for key in list(self._states) if key.name == name]
        for key in keys:
            if key in self._states:
                self._queue.put(key)

    def repository_changed(self, repository: str) -> None:
        for key, name in list(self._threads.items()):
            if name.lower() == repository.lower():
                self._queue.put(key)

    def alerts_changed(self, notification: Notification) -> None:
        for key in self._operator.alerts.receive(notification):
            self._queue.put(key)

    def _watch(self) -> None:
        for app in self._operator.services.applications.watch():
            self._failures.pop("watch", None)  # One that works until a proxy cuts it must not back off ever longer.
            if self._note(app):
                self._queue.put(app.key)
            if self._stopping.is_set():
                return

    def _reread(self) -> None:
        known = set(self._states)  # Taken first: what the watch sees meanwhile is new, not gone.
        apps = self._operator.services.applications.all()
        for key in known - {app.key for app in apps}:
            del self._states[key]
            self._queue.put(key)  # A last look lets go of what is held about it.
        for app in apps:
            self._note(app)
            if app.key not in self._failures:
                self._queue.put(app.key)

    def _note(self, app: Application) -> bool:
        """Whether it has changed. Argo CD rewrites every Application's status each time it looks."""
        state = hash(app.model_dump_json())
        changed = self._states.get(app.key) != state
        self._states[app.key] = state
        return changed

    def _flush(self) -> None:
        for home in self._operator.homes():
            self._guarded(home.name, home.flush)

    def _work(self) -> None:
        while (key := self._queue.take()) is not None:
            if backoff := self._guarded(key, lambda: self._reconcile(key)):
                self._queue.put(key, backoff)
            self._queue.done(key)

    def _reconcile(self, key: AppKey) -> None:
        situation = self._operator.reconcile(key)
        if situation and situation.thread:
            self._threads[key] = situation.thread.ref.repository
        else:
            self._threads.pop(key, None)
        if situation and (delay := look_again_in(situation)):
            self._queue.put(key, delay)

    def _repeat(self, name: str, job: Callable[[], None], seconds: float) -> None:
        while not self._stopping.wait(max(self._guarded(name, job), seconds)):
            pass

    def _guarded(self, subject: object, job: Callable[[], None]) -> float:
        """Runs the job, and gives the seconds to back off if it failed. One application never stops the others."""
        try:
            job()
        except Exception as error:
            count, last = self._failures.get(subject, (0, ""))
            self._failures[subject] = count + 1, str(error)
            if str(error) != last:
                level = logging.WARNING if isinstance(error, TemporaryError) else logging.ERROR
                log.log(level, "%s: %s", subject, error, exc_info=not isinstance(error, SdoError))
            return float(min(2 ** min(count + 1, 10), LONGEST_BACKOFF_SECONDS))
        self._failures.pop(subject, None)
        return 0


def look_again_in(situation: Situation) -> float | None:
    """Argo CD's status stays the same while a pod goes from starting to crashing, so SDO has to look."""
    incident, app = situation.incident, situation.app
    if incident:
        if situation.now - incident.changed_at > FRESH:
            return None
        return 3 if incident.stage == "merged" else 10
    if situation.wellbeing.settled:
        return None
    stirred = (app.health_since, app.operation.started_at if app.operation else None)
    recent = any(situation.now - moment < FRESH for moment in stirred if moment)
    undecided = any(symptom.resource not in situation.record.dismissed for symptom in situation.wellbeing.seen)
    return 1.5 if undecided else 5 if recent or situation.wellbeing.calm else None
