"""What kb/ holds at one commit, as far as it concerns one application."""

from posixpath import normpath

from bot.domain.applications import AppKey
from bot.domain.ports import Repository
from bot.knowledge.lessons import Lessons
from bot.knowledge.library import Library
from bot.knowledge.postmortems import app_folder


class Shelf:
    def __init__(self, repository: Repository, commit: str, key: AppKey, library: Library) -> None:
        self._repository, self._commit, self._library = repository, commit, library
        self.folder = app_folder(key)

    @property
    def lessons(self) -> Lessons:
        return self.library.lessons

    @property
    def library(self) -> Library:
        self._library.follow(self._repository, self._commit)
        return self._library

    def locate(self, path: str) -> str:
        """From the repository's top, or as the application's own pages link to it."""
        return normpath(path if path.startswith("kb/") else f"{self.folder}/{path}")

    def read(self, path: str) -> str | None:
        full = self.locate(path)
        # What reflection writes reaches an operating agent only as a trial, through policies/.
        is_open = full.startswith("kb/") and not full.startswith("kb/reflection/") and full.isprintable()
        content = self._repository.read(self._commit, full) if is_open else None
        return None if content is None else content.decode("utf-8-sig", errors="replace")
