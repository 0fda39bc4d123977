"""A home repository: policies/ and kb/ on its default branch, and SDO's bookkeeping on `refs/sdo/state`."""

import time
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from threading import Lock, RLock
from typing import TypeVar

from pydantic import ValidationError

from bot.domain.applications import AppKey
from bot.domain.checks import Check
from bot.domain.errors import PermanentError, SdoError, TemporaryError
from bot.domain.incidents import AppRecord, Healthy, Incident
from bot.domain.values import Value
from bot.knowledge.checks import paths_of, read_checks
from bot.knowledge.library import Library
from bot.knowledge.shelf import Shelf
from bot.phases.gate import Gate
from bot.phases.services import ForgeServices
from bot.policy.policies import Policies

STATE = "refs/sdo/state"
PUSH_TRIES = 4
# Every look asks for an application's file in each, so they are read all at once.
PER_APPLICATION = ("apps/", "healthy/")
RETRY_SECONDS = 5
V = TypeVar("V", bound=Value)


class Home:
    def __init__(self, name: str, services: ForgeServices, gate: Gate) -> None:
        self.name, self.repository = name, services.repositories[name]
        self._services, self._gate = services, gate
        self._lock = RLock()
        self.proposing = Lock()  # Held while the kb/ pull requests are tended.
        self.proposed_at: datetime | None = None
        self.library = Library()
        self._fetched_at = float("-inf")
        self._failure: tuple[float, SdoError] | None = None
        self.state: str | None = None
        self._files: dict[str, bytes | None] = {}  # Of that commit, as far as they have been read.
        self._unwritten: dict[str, str] = {}
        self._policies: tuple[str, Policies] | None = None
        self._check_files: tuple[str, set[str]] = "", set()
        self.branch = self.head = ""

    def refresh(self, max_age: float) -> None:
        with self._lock:
            if time.monotonic() - self._fetched_at < max_age:
                return
            self._fetch(min(max_age, RETRY_SECONDS))
            self.branch = self.repository.default_branch()
            head = self.repository.resolve(f"refs/heads/{self.branch}") or ""
            # The state of a dry run is never pushed, so a fetch would take it back.
            if not (self._services.dry_run and self._fetched_at > float("-inf")):
                self._move_to(self.repository.resolve(STATE))
            self.head, self._fetched_at = head, time.monotonic()

    def _fetch(self, patience: float) -> None:
        """While the forge is down, its thousand applications are told so without a thousand tries."""
        if self._failure and time.monotonic() - self._failure[0] < patience:
            raise self._failure[1].with_traceback(None)
        try:
            self.repository.fetch()
        except SdoError as error:
            self._failure = time.monotonic(), error
            raise
        self._failure = None

    @property
    def policies(self) -> Policies:
        with self._lock:
            if self._policies is None or self._policies[0] != self.head:
                read = partial(self.repository.read, self.head)
                self._policies = self.head, Policies(read, paused=self._services.paused)
            return self._policies[1]

    def checks_path(self, key: AppKey) -> str | None:
        """Asked at every look, so kb/ is listed once for all applications."""
        with self._lock:
            if self._check_files[0] != self.head:
                paths = self.repository.files(self.head, "kb/apps") if self.head else []
                self._check_files = self.head, {path for path in paths if not path.endswith(".md")}
            return next((path for path in paths_of(key) if path in self._check_files[1]), None)

    def checks(self, key: AppKey) -> tuple[Check, ...]:
        """Those that people have merged, invariants included. Raises UserFileError."""
        path = self.checks_path(key)
        return read_checks(self.repository.read(self.head, path) or b"", path) if path else ()

    def shelf(self, key: AppKey) -> Shelf:
        return Shelf(self.repository, self.head, key, self.library)

    def record(self, key: AppKey) -> AppRecord:
        return self.read(state_path("apps", key), AppRecord) or AppRecord()

    def healthy(self, key: AppKey) -> Healthy | None:
        return self.read(state_path("healthy", key), Healthy)

    def incident(self, incident_id: str) -> Incident:
        incident = self.read(f"incidents/{incident_id}.json", Incident)
        if incident is None:
            raise PermanentError(f"{STATE} of {self.name} names the incident {incident_id}, but does not hold it")
        return incident

    def note_healthy(self, key: AppKey, healthy: Healthy) -> None:
        """Written with the next save or flush: one commit to a monorepo moves every application in it."""
        with self._lock:
            self._unwritten[state_path("healthy", key)] = _json(healthy)

    def flush(self) -> None:
        with self._lock:
            if self._unwritten:
                self._write(dict, "Record healthy revisions")

    def save(self, key: AppKey, record: AppRecord, incident: Incident | None, message: str) -> None:
        """Fails, and writes nothing, if another SDO has saved this application since `record` was read."""
        files = {state_path("apps", key): _json(record.but(version=record.version + 1))}
        if incident:
            files[f"incidents/{incident.id}.json"] = _json(self._services.redactor.value(incident))

        def unless_overtaken() -> Mapping[str, str]:
            if self.record(key).version != record.version:
                raise TemporaryError(f"another SDO is working on {key}")
            return files

        with self._lock:
            self._write(unless_overtaken, f"{key}: {message}")

    def update(self, change: Callable[[], Mapping[str, Value]], message: str) -> None:
        """Write files of the state. If another SDO writes first, `change` is asked again, and `read` tells it more."""
        with self._lock:
            self._write(lambda: {path: _json(value) for path, value in change().items()}, message)

    def _write(self, files: Callable[[], Mapping[str, str]], message: str) -> None:
        for tries_left in reversed(range(PUSH_TRIES)):
            batch = {**self._unwritten, **files()}
            commit = self.repository.commit(self.state, batch, message, self._services.now())
            try:
                self._gate.push(self.name, commit, STATE)
            except TemporaryError:
                self.refresh(max_age=0)
                # The push may have landed although its answer was lost.
                if self.state != commit:
                    if tries_left:
                        continue
                    raise
            self.state = commit
            self._files.update({path: text.encode() for path, text in batch.items()})
            self._unwritten.clear()
            return

    def _move_to(self, state: str | None) -> None:
        if state != self.state:
            paths = (
                [path for folder in PER_APPLICATION for path in self.repository.files(state, folder)] if state else []
            )
            self.state, self._files = state, self.repository.read_all(state, paths) if state and paths else {}

    def read(self, path: str, shape: type[V]) -> V | None:
        with self._lock:
            if path not in self._files and not path.startswith(PER_APPLICATION):
                self._files[path] = self.repository.read(self.state, path) if self.state else None
            content = self._unwritten.get(path) or self._files.get(path)
        try:
            return shape.model_validate_json(content) if content is not None else None
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
            raise PermanentError(
                f"{path} on {STATE} of {self.name} is damaged, or from a newer SDO ({problem})"
            ) from error


def state_path(folder: str, key: AppKey) -> str:
    return f"{folder}/{key.instance}/{key.namespace}/{key.name}.json"


def _json(value: Value) -> str:
    return value.model_dump_json(indent=1) + "\n"
