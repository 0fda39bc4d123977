"""An application's sources on disk: rendered at any revision, or edited in a scratch copy."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from posixpath import normpath
from tempfile import TemporaryDirectory, mkdtemp

from bot.domain.applications import Application, Revisions, Source
from bot.domain.candidates import Patch
from bot.domain.edits import FileEdit
from bot.domain.errors import PermanentError, TemporaryError
from bot.domain.ports import Repositories, Repository
from bot.domain.resources import Rendering
from bot.manifests.render import Renderer

MAX_FILE_BYTES = 4_000_000
TOOL_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization", "Chart.yaml")


class FileError(PermanentError):
    """A path that may not, or cannot, be read or written."""


@dataclass(frozen=True)
class Checkout:
    """One repository at the revision that some of the application's sources follow."""

    name: str
    repository: Repository
    indexes: tuple[int, ...]  # Of those sources.
    branch: str | None  # None if they are pinned, and so no merge can reach them.
    head: str
    prefix: str  # Tells its files from another checkout's; empty if there is only one.

    def commit_in(self, revisions: Revisions) -> str:
        return revisions[self.indexes[0]]

    def moved(self, revisions: Revisions, commit: str) -> Revisions:
        return tuple(commit if index in self.indexes else old for index, old in enumerate(revisions))


class Sources:
    def __init__(self, app: Application, repositories: Repositories, renderer: Renderer, scratch: Path) -> None:
        self.app, self._renderer, self._scratch = app, renderer, scratch
        self._renderings: dict[Revisions, Rendering] = {}
        self.checkouts = _checkouts(app.sources, repositories)

    @classmethod
    @contextmanager
    def open(cls, app: Application, repositories: Repositories, renderer: Renderer) -> Iterator["Sources"]:
        with TemporaryDirectory(prefix="sdo-") as scratch:
            yield cls(app, repositories, renderer, Path(scratch).resolve())

    @property
    def heads(self) -> Revisions:
        """What Argo CD will deploy next."""
        known = len(self.app.revisions) == len(self.app.sources) and all(self.app.revisions)
        revisions = self.app.revisions if known else tuple(s.target_revision for s in self.app.sources)
        for checkout in self.checkouts:
            revisions = checkout.moved(revisions, checkout.head)
        return revisions

    @property
    def deployed(self) -> Revisions:
        """What Argo CD tried last. While it cannot compare, it names no commit."""
        return self.app.attempted if self.knows(self.app.attempted) else self.heads

    def knows(self, revisions: Revisions) -> bool:
        commits = ((c.repository, c.commit_in(revisions)) for c in self.checkouts)
        return len(revisions) == len(self.app.sources) and all(r.resolve(sha) == sha for r, sha in commits)

    def folders(self, checkout: Checkout) -> list[str]:
        """Where its files are, or nothing if bases, value files or dependencies may lie anywhere."""
        paths = [normpath(self.app.sources[index].path or ".") for index in checkout.indexes]
        tool_files = (f"{path}/{name}" for path in paths for name in TOOL_FILES)
        self_contained = "." not in paths and not any(checkout.repository.read(checkout.head, f) for f in tool_files)
        return paths if self_contained else []

    def checkout(self, repository: str) -> Checkout:
        for checkout in self.checkouts:
            if checkout.name == repository and checkout.branch:
                return checkout
        raise PermanentError(f"{self.app.key} no longer follows a branch of {repository}")

    def render(self, revisions: Revisions) -> Rendering:
        if revisions not in self._renderings:
            roots = {c: self._scratch / c.commit_in(revisions) for c in self.checkouts}
            for checkout, root in roots.items():
                if not root.exists():
                    checkout.repository.export(checkout.commit_in(revisions), root)
            self._renderings[revisions] = self.render_folders(revisions, roots)
        return self._renderings[revisions]

    def render_folders(self, revisions: Revisions, roots: Mapping[Checkout, Path]) -> Rendering:
        by_index = {index: root for checkout, root in roots.items() for index in checkout.indexes}
        sources = tuple(
            source.but(target_revision=revision) if source.chart else source
            for source, revision in zip(self.app.sources, revisions, strict=True)
        )
        return self._renderer.render(self.app.but(sources=sources), [by_index.get(i) for i in range(len(sources))])

    def workspace(self, pull_heads: Mapping[str, str] | None = None) -> "Workspace":
        """A scratch copy of the heads, merged with the open pull request of each repository named."""
        return Workspace(self, Path(mkdtemp(dir=self._scratch)), pull_heads or {})


class Workspace:
    """Files are named by their path, after their checkout's prefix."""

    def __init__(self, sources: Sources, root: Path, pull_heads: Mapping[str, str]) -> None:
        self._sources, self._root = sources, root
        self._originals: dict[str, str | None] = {}
        self._onto: dict[Checkout, tuple[str, ...]] = {}
        self.revisions = sources.heads
        for checkout in sources.checkouts:
            pull_head = pull_heads.get(checkout.name) if checkout.branch else None
            self._onto[checkout] = (pull_head, checkout.head) if pull_head else (checkout.head,)
            commit = combine(checkout.repository, self._onto[checkout])
            self.revisions = checkout.moved(self.revisions, commit)
            checkout.repository.export(commit, root / checkout.prefix)

    def paths(self) -> list[str]:
        files = (file for file in self._root.rglob("*") if file.is_file() and not file.is_symlink())
        return sorted(file.relative_to(self._root).as_posix() for file in files)

    def read(self, path: str) -> str | None:
        file = self._file(path)
        if not file.is_file():
            return None
        if file.stat().st_size > MAX_FILE_BYTES:
            raise FileError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes")
        return as_text(file.read_bytes(), path)

    def write(self, path: str, text: str | None) -> None:
        """None deletes the file."""
        file = self._file(path)
        path = file.relative_to(self._root).as_posix()
        if not self.locate(path)[0].branch:
            raise FileError(f"{path} is in a source pinned to a tag or commit: no merge would reach it")
        original = self.read(path)
        try:
            if text is None:
                file.unlink(missing_ok=True)
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text.encode())
        except (OSError, UnicodeError) as error:
            raise FileError(f"cannot write {path}: {type(error).__name__}") from error
        self._originals.setdefault(path, original)

    def render(self, overlay: Mapping[str, str | None] | None = None) -> Rendering:
        """With the edits so far, and for this once with `overlay` too."""
        saved = {path: self.read(path) for path in overlay or {}}
        try:
            for path, text in (overlay or {}).items():
                self.write(path, text)
            roots = {checkout: self._root / checkout.prefix for checkout in self._onto}
            return self._sources.render_folders(self.revisions, roots)
        finally:
            for path, text in saved.items():
                self.write(path, text)

    def patches(self) -> tuple[Patch, ...]:
        edits: dict[Checkout, list[FileEdit]] = {}
        for path, before in sorted(self._originals.items()):
            if (after := self.read(path)) != before:
                checkout, inner = self.locate(path)
                edits.setdefault(checkout, []).append(FileEdit.between(inner, before, after))
        return tuple(
            Patch(repository=c.name, base=c.branch or "", onto=self._onto[c], edits=tuple(changed))
            for c, changed in edits.items()
        )

    def locate(self, path: str) -> tuple[Checkout, str]:
        for checkout in self._onto:
            if path.startswith(checkout.prefix):
                return checkout, path.removeprefix(checkout.prefix)
        raise FileError(f"{path} is in none of {', '.join(c.prefix for c in self._onto) or 'the sources'}")

    def _file(self, path: str) -> Path:
        parts = PurePosixPath(path).parts
        if not parts or not path.isprintable() or len(path) > 255 or {"/", "..", ".git"} & {*map(str.lower, parts)}:
            raise FileError(f"{path!r} is not a path inside the repository")
        file = self._root.joinpath(*parts)
        if not file.is_relative_to(self._root) or any(p.is_symlink() for p in (file, *file.parents)):
            raise FileError(f"{path} leads through a symbolic link; use the path of its target")
        return file


def combine(repository: Repository, commits: Sequence[str]) -> str:
    """One commit as it is, or the merge of two."""
    if any(repository.resolve(commit) is None for commit in commits):
        raise TemporaryError(f"{' or '.join(c[:7] for c in commits)} has not been fetched yet")
    merged = repository.merge(commits[0], commits[-1])
    if merged is None:
        raise FileError("The pull request conflicts with its base branch. Resolve that, then `/sdo retry`.")
    return merged


def as_text(content: bytes, path: str) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise FileError(f"{path} is not UTF-8 text") from error


def text_at(repository: Repository, commit: str, path: str) -> str | None:
    content = repository.read(commit, path)
    return None if content is None else as_text(content, path)


def _checkouts(sources: Sequence[Source], repositories: Repositories) -> tuple[Checkout, ...]:
    for repository in {source.repository for source in sources if source.repository}:
        repositories[repository].fetch()
    groups: dict[tuple[str, str | None, str], list[int]] = {}
    for index, source in enumerate(sources):
        if source.repository:
            key = source.repository, *_target(repositories[source.repository], source)
            groups.setdefault(key, []).append(index)
    names = [name for name, _, _ in groups]
    checkouts = []
    for (name, branch, head), indexes in groups.items():
        label = name if names.count(name) == 1 else f"{name}@{sources[indexes[0]].target_revision}"
        prefix = "" if len(groups) == 1 else label.replace("/", "-") + "/"
        checkouts.append(Checkout(name, repositories[name], tuple(indexes), branch, head, prefix))
    return tuple(checkouts)


def _target(repository: Repository, source: Source) -> tuple[str | None, str]:
    """The branch that a source follows, if any, and its commit."""
    target = source.target_revision
    branch = repository.default_branch() if target == "HEAD" else target.removeprefix("refs/heads/")
    if head := repository.resolve(f"refs/heads/{branch}"):
        return branch, head
    if head := repository.resolve(target):
        return None, head
    raise PermanentError(f"{source.repository} on the forge has no branch, tag or commit called {target}")
