"""Checks all that is at or below a path on the user's disk, and places each finding on its line."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from bot.diagnosis.topology.alternatives import Renderings, agreed_flaws, groups, merged, rivalries
from bot.diagnosis.topology.flaws import Flaw
from bot.diagnosis.topology.overlays import idle_entries
from bot.diagnosis.topology.rules import flaws
from bot.domain.errors import PermanentError, RenderError, SdoError
from bot.domain.ports import Templater
from bot.domain.resources import Rendering, ResourceId
from bot.manifests.files import Files, Overlay
from bot.manifests.generated import without_hashes
from bot.manifests.identity import by_identity
from bot.manifests.local import (
    NAMESPACE,
    TOOL_FILES,
    LocalFiles,
    PlainFiles,
    declares_a_part,
    is_lying_about,
    local_sources,
)
from bot.manifests.tools.directory import manifests_of, within_limit
from bot.manifests.tools.kustomize_errors import NoTargetError
from bot.manifests.tools.target import KUSTOMIZATION_FILES
from bot.manifests.trace import Tracer

Severity = Literal["error", "warning"]


class Remark(NamedTuple):
    severity: Severity
    rule: str
    resource: str | None
    message: str
    file: Path
    line: int | None = None


class Survey:
    def __init__(self, path: Path, values: Sequence[Path], templater: Templater) -> None:
        self.resources = self.deployments = 0
        self._templater = templater
        self._remarks: list[Remark] = []
        self._is_a_fragment = False
        real = path.resolve()
        with self._reporting(real, path.absolute()), local_sources(path, templater, values) as files:
            if isinstance(files, PlainFiles):
                self._check_plain(files, self._check_nested(files.nested))
            else:
                self._check_templated(files, real if real.is_dir() else real.parent)
        if not (self.resources or self._is_a_fragment) and all(remark.severity != "error" for remark in self._remarks):
            self._remarks.append(
                Remark("error", "empty", None, "nothing was checked: no manifests were rendered", real)
            )

    @property
    def remarks(self) -> list[Remark]:
        """One for each line and message, though a template or a base may give it to many resources."""
        ordered = sorted(self._remarks, key=lambda remark: (remark.severity, remark.file, remark.line or 0))
        distinct: dict[tuple[object, ...], Remark] = {}
        for remark in ordered:
            distinct.setdefault((remark.file, remark.line, remark.message), remark)
        return list(distinct.values())

    def _check_nested(self, folders: list[Path]) -> set[Path]:
        """Returns the files that they use. A base is checked through its overlays: alone it may be incomplete."""
        with ExitStack() as stack:
            opened: dict[Path, LocalFiles] = {}
            for folder in folders:
                with self._reporting(folder, folder):
                    files = stack.enter_context(local_sources(folder, self._templater))
                    with self._reporting(files.root, folder):
                        if not _is_a_part(files, folder):
                            opened[folder] = files
            uses = {folder: {files.root / path for path in files.paths()} for folder, files in opened.items()}
            bases = {
                file.parent
                for folder, used in uses.items()
                for file in used
                if file.name in KUSTOMIZATION_FILES and (file.parent != folder and not _uses(uses, file.parent, folder))
            }
            for folder, files in opened.items():
                if folder not in bases:
                    self._check_templated(files, folder)
        return set().union(*uses.values())

    def _check_templated(self, files: LocalFiles, folder: Path) -> None:
        with self._reporting(files.root, folder):
            try:
                rendering = files.render()
            except NoTargetError as error:
                if not _is_a_part(files, folder):
                    raise
                self._is_a_fragment = True
                raise PermanentError("a component patches what its overlay brings, so check the overlay") from error
            self._place(
                _without_copies(flaws(rendering)), files, files.root, dict.fromkeys(without_hashes(rendering), folder)
            )
            if not _is_a_part(files, folder):
                self._check_entries(files, folder, rendering)
            self.resources += len(rendering)
            self.deployments += 1

    def _check_entries(self, files: LocalFiles, folder: Path, rendering: Rendering) -> None:
        for file in (folder / name for name in KUSTOMIZATION_FILES if (folder / name).is_file()):
            for message, location, is_typo in idle_entries(file.relative_to(files.root).as_posix(), files, rendering):
                severity: Severity = "error" if is_typo else "warning"
                self._remarks.append(Remark(severity, "idle-entry", None, message, file, location.line))

    def _check_plain(self, files: LocalFiles, taken: set[Path]) -> None:
        renderings = {}
        for path, content in dict(within_limit(self._readable(files, taken))).items():
            with self._reporting(files.root, files.root / path):
                if rendering := _parsed(content, path):
                    renderings[path] = rendering
        self.resources += sum(map(len, renderings.values()))
        for group in groups(renderings) if renderings else ():
            for path, (resource, other) in rivalries(group.rivals).items():
                message = f"{Path(other).name} defines it differently, so the two files are checked as alternatives"
                location = Tracer(_Subset(files, {path: renderings[path]})).locate(resource, ())
                line = location.line if location else None
                self._remarks.append(Remark("warning", "alternatives", str(resource), message, files.root / path, line))
            for variant, found in agreed_flaws(group):
                definers = {each: files.root / path for path, rendering in variant.items() for each in rendering}
                self._place(found, _Subset(files, variant), files.root, definers)
                self.deployments += 1

    def _readable(self, files: LocalFiles, taken: set[Path]) -> Iterator[tuple[str, bytes]]:
        """Data that only lies about does not count toward the limit of size."""
        for path in files.paths():
            with self._reporting(files.root, file := files.root / path):
                if file not in taken and not is_lying_about(content := files.content(path), path):
                    yield path, content

    def _place(self, found: Iterable[Flaw], files: Files, root: Path, homes: Mapping[ResourceId, Path]) -> None:
        """`homes` say where to point when no line can be found."""
        pairs = [(flaw, finding) for flaw in found if (finding := flaw.finding())]
        # Where the other end of the reference is the wrong one, that is the line to look at.
        ends = [each.fix if each.fix and isinstance(each.fix.old, str | int) else each for _, each in pairs]
        wanted = [(end.resource, end.path, flaw.excerpt or None) for end, (flaw, _) in zip(ends, pairs, strict=True)]
        for (_, finding), end, location in zip(pairs, ends, Tracer(files).locate_all(wanted), strict=True):
            place = (root / location.file, location.line) if location else (homes.get(end.resource, root), None)
            self._remarks.append(Remark(finding.severity, finding.rule, str(finding.resource), finding.message, *place))

    @contextmanager
    def _reporting(self, root: Path, subject: Path) -> Iterator[None]:
        """One bad file or chart does not spoil the others."""
        try:
            yield
        except RenderError as error:
            file = root / error.file if error.file and (root / error.file).exists() else None
            cause = error.cause if file else str(error)
            self._remarks.append(Remark("error", "render", None, cause, file or subject, error.line if file else None))
        except SdoError as error:
            self._remarks.append(Remark("warning", "skipped", None, f"not checked: {error}", subject))


def _without_copies(found: Iterable[Flaw]) -> Iterable[Flaw]:
    """Charts copy one file into many ConfigMaps, and placing each copy would take a rendering."""
    distinct: dict[object, Flaw] = {}
    for flaw in found:
        text = flaw.field.text()
        distinct.setdefault((flaw.message, flaw.is_proven, text) if "\n" in text else id(flaw), flaw)
    return distinct.values()


def _uses(uses: dict[Path, set[Path]], folder: Path, other: Path) -> bool:
    """So that two kustomizations in a cycle are not both taken for bases, and left unchecked."""
    return any(other / name in uses.get(folder, ()) for name in KUSTOMIZATION_FILES)


def _is_a_part(files: LocalFiles, folder: Path) -> bool:
    paths = ((folder / name).relative_to(files.root).as_posix() for name in sorted(TOOL_FILES))
    return any(declares_a_part(files.content(path), path) for path in paths if (files.root / path).is_file())


class _Subset(Files):
    def __init__(self, files: LocalFiles, renderings: Renderings) -> None:
        self._files, self._renderings = files, renderings

    def paths(self) -> list[str]:
        return list(self._renderings)

    def read(self, path: str) -> str | None:
        return self._files.read(path)

    def render(self, overlay: Overlay | None = None) -> Rendering:
        replaced = {path: _parsed((text or "").encode(), path) for path, text in (overlay or {}).items()}
        return merged({**self._renderings, **replaced})


def _parsed(content: bytes, path: str) -> Rendering:
    return by_identity(manifests_of(content, path), NAMESPACE)
