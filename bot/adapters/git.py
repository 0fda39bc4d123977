"""Git repositories, as bare mirrors in the cache. Commits are built with plumbing: no hook or filter runs."""

import fcntl
import hashlib
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.domain.errors import PermanentError, TemporaryError
from bot.domain.forge import Commit, Remote

TIMEOUT_SECONDS = 300
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "SDO"), ("EMAIL", "sdo@noreply.invalid"))
}
MIRRORED = [f"+refs/{kind}/*:refs/{kind}/*" for kind in ("heads", "tags", "sdo")]
# Outranks the repository's own .gitattributes, so that exported files are the stored bytes.
VERBATIM = "* -text -filter -ident -working-tree-encoding\n"
REFUSALS = (
    "authentication failed",
    "could not read username",
    "not found",
    "error: 403",
    "denied",
    "declined",
)


def git(
    folder: Path,
    *args: str,
    input: bytes | None = None,  # noqa: A002
    env: Mapping[str, str] | None = None,
    check: bool = True,
) -> subprocess.CompletedProcess[bytes]:
    inherited = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")}
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
    try:
        done = subprocess.run(
            ["git", "-c", f"core.hooksPath={os.devnull}", *args],
            cwd=folder,
            input=input or b"",
            env={**inherited, **IDENTITY, **quiet, **(env or {})},
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise TemporaryError(f"git {args[0]} took more than {TIMEOUT_SECONDS} s") from error
    if check and done.returncode:
        raise PermanentError(f"git {args[0]} failed: {_text(done.stderr).strip()}")
    return done


class GitRepository:
    def __init__(self, folder: Path, name: str, remote: Callable[[], Remote]) -> None:
        self._folder, self._name, self._remote = folder, name, remote
        self._default_branch: str | None = None

    def fetch(self) -> None:
        # The cache may vanish at any moment, and other processes share it.
        (self._folder / "info").mkdir(parents=True, exist_ok=True)
        with (self._folder / "sdo.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (attributes := self._folder / "info/attributes").exists():
                git(self._folder, "init", "--bare", "--quiet", "--template=")
                attributes.write_text(VERBATIM)
            self._online(["fetch", "--quiet", "--prune", "--no-write-fetch-head"], MIRRORED)

    def default_branch(self) -> str:
        if not (self._default_branch and self.resolve(f"refs/heads/{self._default_branch}")):
            listing = self._online(["ls-remote", "--symref"], ["HEAD"])
            if not listing.startswith("ref: refs/heads/"):
                raise PermanentError(f"{self._name} has no default branch")
            self._default_branch = listing.removeprefix("ref: refs/heads/").partition("\t")[0]
        return self._default_branch

    def resolve(self, revision: str) -> str | None:
        done = self._git("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}", check=False)
        return _text(done.stdout).strip() or None

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        done = self._git("merge-base", "--is-ancestor", "--end-of-options", ancestor, descendant, check=False)
        return done.returncode == 0

    def log(self, head: str, *, since: str | None = None, paths: Sequence[str] = (), limit: int) -> list[Commit]:
        options = [
            "--first-parent",
            "--no-show-signature",
            "-z",
            f"-{limit}",
            "--format=%H%n%an%n%cI%n%s%n%b",
        ]
        span = f"{since}..{head}" if since else head
        entries = self._entries("log", *options, "--end-of-options", span, "--", *paths)
        return [
            Commit(sha=sha, author=author, at=datetime.fromisoformat(at), subject=subject, body=body.strip())
            for sha, author, at, subject, body in (entry.split("\n", 4) for entry in entries)
        ]

    def files(self, commit: str, folder: str = "") -> list[str]:
        return self._entries("ls-tree", "-r", "-z", "--name-only", commit, "--", folder or ".")

    def changed_files(self, before: str, after: str) -> list[str]:
        return self._entries("diff-tree", "-r", "-z", "--name-only", before, after)

    def read(self, commit: str, path: str) -> bytes | None:
        done = self._git("cat-file", "blob", f"{commit}:{path}", check=False)
        return None if done.returncode else done.stdout

    def export(self, commit: str, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with self._index(commit) as env:
            self._git("checkout-index", "--all", env={**env, "GIT_WORK_TREE": str(folder)})

    def commit(self, parent: str | None, files: Mapping[str, str | None], message: str, at: datetime) -> str:
        listing = self._entries("ls-tree", "-z", parent, "--", *files) if parent and files else []
        modes = {entry.partition("\t")[2]: entry.split()[0] for entry in listing}
        entries = []
        for path, text in files.items():
            blob = self._line("hash-object", "-w", "--stdin", stdin=text or "")
            mode = "0" if text is None else modes.get(path, "100644")
            entries.append(f"{mode} {blob}\t{path}\0")
        with self._index(parent) as env:
            self._line("update-index", "-z", "--index-info", stdin="".join(entries), env=env)
            tree = self._line("write-tree", env=env)
        return self._commit_tree(tree, [parent] if parent else [], message, at)

    def merge(self, ours: str, theirs: str) -> str | None:
        if self.is_ancestor(theirs, ours):
            return ours
        if self.is_ancestor(ours, theirs):
            return theirs
        done = self._git("merge-tree", "--write-tree", ours, theirs, check=False)
        if done.returncode == 1:
            return None
        if done.returncode:
            raise PermanentError(f"cannot merge (git 2.38 or newer is needed): {_text(done.stderr).strip()}")
        at = max(self.log(side, limit=1)[0].at for side in (ours, theirs))
        return self._commit_tree(_text(done.stdout).strip(), [ours, theirs], f"Merge {theirs[:7]}", at)

    def push(self, commit: str, ref: str) -> None:
        self._online(["push", "--quiet"], [f"{commit}:{ref}"])
        self._git("update-ref", ref, commit, check=False)  # A fetch that holds the ref brings the same.

    def _commit_tree(self, tree: str, parents: Sequence[str], message: str, at: datetime) -> str:
        dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], f"@{int(at.timestamp())} +0000")
        flags = [flag for parent in parents for flag in ("-p", parent)]
        return self._line("commit-tree", tree, *flags, stdin=message.replace("\0", "") + "\n", env=dates)

    @contextmanager
    def _index(self, commit: str | None) -> Iterator[dict[str, str]]:
        with TemporaryDirectory(prefix="sdo-index-") as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            self._git("read-tree", commit or "--empty", env=env)
            yield env

    def _online(self, command: Sequence[str], refs: Sequence[str]) -> str:
        remote, env = self._remote(), {}
        if remote.authorization:  # Not in the URL or the arguments, where `ps` and errors would show it.
            env = {
                "GIT_CONFIG_COUNT": "1",
                "GIT_CONFIG_KEY_0": f"http.{remote.url}.extraHeader",
                "GIT_CONFIG_VALUE_0": f"Authorization: {remote.authorization.get_secret_value()}",
            }
        done = self._git(*command, remote.url, *refs, env=env, check=False)
        if not done.returncode:
            return _text(done.stdout)
        complaint = f"git {command[0]} of {self._name} failed: {_text(done.stderr).strip()}"
        if any(refusal in complaint.lower() for refusal in REFUSALS):
            raise PermanentError(f"{complaint}\nCheck that SDO_FORGE_TOKEN may read and write {remote.url}.")
        raise TemporaryError(complaint)

    def _entries(self, *args: str) -> list[str]:
        return _text(self._git(*args).stdout).split("\0")[:-1]

    def _line(self, *args: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
        return _text(self._git(*args, stdin=stdin, env=env).stdout).strip()

    def _git(
        self, *args: str, stdin: str = "", env: Mapping[str, str] | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[bytes]:
        if not self._folder.exists():
            raise TemporaryError(f"the mirror of {self._name} has gone from the cache")
        env = {"GIT_DIR": str(self._folder), **(env or {})}
        return git(self._folder, *args, input=stdin.encode(), env=env, check=check)


class Mirrors:
    def __init__(self, cache: Path, remote: Callable[[str], Remote]) -> None:
        self._cache, self._remote = cache, remote
        self._mirrors: dict[str, GitRepository] = {}

    def __getitem__(self, repository: str) -> GitRepository:
        if repository not in self._mirrors:
            folder = self._cache / hashlib.sha256(self._remote(repository).url.encode()).hexdigest()[:16]
            mirror = GitRepository(folder, repository, lambda: self._remote(repository))
            self._mirrors.setdefault(repository, mirror)
        return self._mirrors[repository]


def _text(output: bytes) -> str:
    return output.decode(errors="replace")
