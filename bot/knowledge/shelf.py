"""What kb/ holds at one commit, as far as it concerns one application."""

import logging
from posixpath import basename, normpath

from bot.domain.applications import AppKey
from bot.domain.ports import Repository
from bot.knowledge.postmortems import DamagedError, Facts, app_folder, read_facts

log = logging.getLogger(__name__)
NEWEST_POSTMORTEMS = 200


class Shelf:
    def __init__(self, repository: Repository, commit: str, key: AppKey) -> None:
        self._repository, self._commit = repository, commit
        self._folder = app_folder(key)
        self.operations_path = f"{self._folder}/operations.md"

    def pages(self) -> list[str]:
        return [path for folder in (self._folder, "kb/components") for path in self._files(folder)[::-1]]

    def read(self, path: str) -> str | None:
        """By its path from the repository's top, or as the application's own pages link to it."""
        full = normpath(path if path.startswith("kb/") else f"{self._folder}/{path}")
        content = self._repository.read(self._commit, full) if full.startswith("kb/") and full.isprintable() else None
        return None if content is None else content.decode(errors="replace")

    def operations(self) -> str | None:
        return self.read(self.operations_path)

    def postmortems(self) -> dict[str, Facts]:
        """By file name. One that is damaged is reported and skipped."""
        found = {}
        for path in [p for p in self._files(f"{self._folder}/incidents") if p.endswith(".md")][-NEWEST_POSTMORTEMS:]:
            try:
                found[basename(path)] = read_facts(self._repository.read(self._commit, path) or b"", path)
            except DamagedError as error:
                log.warning("Skipped a post-mortem: %s", error)
        return found

    def _files(self, folder: str) -> list[str]:
        return self._repository.files(self._commit, folder)
