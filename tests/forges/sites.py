"""A repository on each kind of forge, with a person's clone of it."""

from dataclasses import dataclass
from pathlib import Path

from bot.adapters.git import git
from bot.domain.forge import Thread, ThreadRef
from bot.domain.ports import Forge
from lab.github import Person


class Clone:
    def __init__(self, folder: Path, url: str):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--initial-branch=main")
        self.git("remote", "add", "origin", url)
        self.git("commit", "--allow-empty", "-m", "Start")
        self.git("push", "origin", "main")

    def git(self, *args: str) -> str:
        return git(self.folder, "-c", "commit.gpgSign=false", *args).stdout.decode().strip()

    def push(self, branch: str, text: str = "replicas: 2\n", file: str = "app.yaml") -> str:
        """Add one commit to a branch, which starts from `main` if it is new."""
        known = self.git("branch", "--list", branch)
        self.git("switch", *([branch] if known else ["-c", branch, "main"]))
        (self.folder / file).write_text(text)
        self.git("add", file)
        self.git("commit", "-m", f"Change {file} on {branch}")
        self.git("push", "origin", branch)
        return self.git("rev-parse", "HEAD")

    def delete(self, branch: str) -> None:
        self.git("push", "origin", "--delete", branch)

    def tip(self, ref: str) -> str:
        return self.git("ls-remote", "origin", ref).split()[0]


@dataclass
class Site:
    forge: Forge
    repository: str
    clone: Clone

    def open_pull(self, branch: str = "sdo/fix", body: str = "Why") -> Thread:
        return self.forge.open_pull(self.repository, branch=branch, base="main", title="Fix", body=body)

    def propose(self, branch: str = "sdo/fix") -> Thread:
        self.clone.push(branch)
        return self.open_pull(branch)

    def open_issue(self, body: str = "Why") -> Thread:
        return self.forge.open_issue(self.repository, title="Help", body=body)

    def merge(self, ref: ThreadRef) -> None:
        self.forge.merge(ref)

    def comment(self, ref: ThreadRef, body: str) -> None:
        self.forge.comment_as(ref, "dev", body)


@dataclass
class HostedSite(Site):
    dev: Person
    bot: Person

    def merge(self, ref: ThreadRef) -> None:
        self.dev.merge(ref.number)

    def comment(self, ref: ThreadRef, body: str) -> None:
        self.dev.comment(ref.number, body)
