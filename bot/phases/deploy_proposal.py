"""The one pull request of a first deployment."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from bot.diagnosis.redaction import Redactor
from bot.domain.candidates import Verdict
from bot.domain.errors import PermanentError
from bot.domain.forge import Thread
from bot.domain.ports import Repository
from bot.phases.deploy import Outcome
from bot.phases.gate import Gate
from bot.phases.services import ForgeServices
from bot.policy.policies import Policies, load_policies
from bot.reports.templating import render
from bot.reports.threads import Post, title


@dataclass(frozen=True)
class Proposal:
    services: ForgeServices
    repository: str
    name: str

    @cached_property
    def base(self) -> str:
        self._git.fetch()
        return self._git.default_branch()

    @cached_property
    def head(self) -> str:
        if head := self._git.resolve(f"refs/heads/{self.base}"):
            return head
        raise PermanentError(f"{self.repository} has no commit on {self.base}. Push the source first.")

    @property
    def branch(self) -> str:
        """A newer commit of the source gets a proposal of its own."""
        return f"sdo/deploy/{self.name}-{self.head[:7]}"

    @property
    def policies(self) -> Policies:
        return load_policies(self.read)

    def read(self, path: str) -> bytes | None:
        return self._git.read(self.head, path)

    def existing(self) -> Thread | None:
        return self.services.forge.find_pull(self.repository, self.branch)

    def require_free(self, folder: str) -> None:
        if self._git.files(self.head, folder):
            raise PermanentError(f"{self.repository} already has files in {folder}. Choose another folder with --into.")

    def open(
        self, files: Mapping[str, str], outcome: Outcome, handover: str, redactor: Redactor
    ) -> tuple[Thread, Verdict]:
        heading, gate = title(self.name, "deploy it for the first time"), Gate(self.services)
        # A run that was killed may have pushed the branch, and SDO never force-pushes.
        parent = self._git.resolve(f"refs/heads/{self.branch}") or self.head
        stale = dict.fromkeys(self._git.changed_files(self.head, parent))
        commit = self._git.commit(parent, {**stale, **files}, heading, self.services.now())
        verdict = Verdict(commit=commit, results=tuple(outcome.results))
        body = render("reports/deployment_pull.md", name=self.name, outcome=outcome, verdict=verdict, handover=handover)
        thread = gate.pull(
            self.repository, branch=self.branch, base=self.base, commit=commit, post=Post(heading, redactor.text(body))
        )
        gate.status(self.repository, verdict)
        return thread, verdict

    @property
    def _git(self) -> Repository:
        return self.services.repositories[self.repository]
