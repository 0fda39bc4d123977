"""The pull request of a first deployment, and one for its pages of kb/ if those live in another repository."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, count

from propcache import cached_property

from bot.diagnosis.redaction import Redactor
from bot.domain.candidates import Verdict
from bot.domain.errors import PermanentError
from bot.domain.forge import Thread
from bot.domain.ports import Repository
from bot.phases.deploy import Outcome
from bot.phases.gate import Gate
from bot.phases.knowledge import AUTHOR
from bot.phases.services import ForgeServices
from bot.policy.policies import Policies
from bot.reports.markdown import still_inert
from bot.reports.templating import render
from bot.reports.threads import Post, title

MOST_COMMITS = 1000


@dataclass(frozen=True)
class Proposal:
    services: ForgeServices
    repository: str
    name: str
    folder: str

    @cached_property
    def base(self) -> str:
        self._git.fetch()
        return self._git.default_branch()

    @cached_property
    def head(self) -> str:
        if head := self._git.resolve(f"refs/heads/{self.base}"):
            return head
        raise PermanentError(f"{self.repository} has no commit on {self.base}. Push the source first.")

    @cached_property
    def branch(self) -> str:
        """Once people have closed a proposal, only another commit of the source gets a new one."""
        usual = f"sdo/deploy/{self.name}"
        branches = chain([usual], (f"{usual}--{number}" for number in count(2)))  # No name holds two dashes.
        return next(branch for branch in branches if not self._is_past(branch))

    @property
    def policies(self) -> Policies:
        return Policies(self.read, paused=self.services.paused)

    def read(self, path: str) -> bytes | None:
        return self._git.read(self.head, path)

    def taken_over(self) -> Thread | None:
        """The pull request, if people have closed it or committed to it."""
        thread = self.services.forge.find_pull(self.repository, self.branch)
        commits = self._git.log(self._tip, since=self.head, limit=MOST_COMMITS)
        return thread if thread and (thread.state != "open" or any(c.author != AUTHOR for c in commits)) else None

    def require_free(self) -> None:
        if self._git.files(self.head, self.folder):
            raise PermanentError(f"{self.repository} already has files in {self.folder}. Choose another with --into.")

    def open(
        self, files: Mapping[str, str | None], outcome: Outcome, handover: str, redactor: Redactor
    ) -> tuple[Thread, Verdict]:
        """Or brings it up to date. None takes away a file of an earlier run."""
        heading = title(self.name, "deploy it for the first time")
        earlier = dict.fromkeys(self._git.files(self._tip, self.folder))
        verdict = Verdict(commit=self._commit({**earlier, **files}, heading), results=tuple(outcome.results))
        body = render("reports/deployment_pull.md", name=self.name, outcome=outcome, verdict=verdict, handover=handover)
        thread = self._pull(verdict.commit, Post(heading, still_inert(body, redactor.text(body))))
        Gate(self.services).status(self.repository, verdict)
        return thread, verdict

    def open_beside(self, manifests: Thread, pages: Mapping[str, str | None]) -> Thread:
        heading = title(self.name, "keep what its first deployment taught")
        body = f"What SDO wrote for `kb/` while it prepared {manifests.url}. Merge the two together."
        return self.taken_over() or self._pull(self._commit(pages, heading), Post(heading, body))

    def _commit(self, files: Mapping[str, str | None], message: str) -> str:
        commit = self._git.commit(self._tip, files, message, self.services.now())
        return (
            Gate(self.services).signed(self.repository, commit)
            if self._git.changed_files(self._tip, commit)
            else self._tip
        )

    def _pull(self, commit: str, post: Post) -> Thread:
        return Gate(self.services).pull(self.repository, branch=self.branch, base=self.base, commit=commit, post=post)

    def _is_past(self, branch: str) -> bool:
        thread = self.services.forge.find_pull(self.repository, branch)
        if thread is None or thread.state == "open":
            return False
        return not (thread.head and self._git.resolve(thread.head) and self._git.is_ancestor(self.head, thread.head))

    @property
    def _tip(self) -> str:
        return self._git.resolve(f"refs/heads/{self.branch}") or self.head

    @property
    def _git(self) -> Repository:
        return self.services.repositories[self.repository]
