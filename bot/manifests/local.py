"""A folder, file, chart or overlay on the user's disk. The user's files are only ever read."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from propcache import cached_property

from bot.domain.applications import AppKey, Application, Source
from bot.domain.errors import PermanentError, RenderError, UnsupportedSourceError
from bot.domain.ports import Templater
from bot.domain.resources import Rendering
from bot.domain.values import Json, dig
from bot.manifests.files import Files, Overlay
from bot.manifests.identity import by_identity
from bot.manifests.render import Renderer
from bot.manifests.tools import helm_values
from bot.manifests.tools.chart import Chart
from bot.manifests.tools.checkout import Checkout
from bot.manifests.tools.directory import MANIFEST_EXTENSIONS, manifests_of, within_limit
from bot.manifests.tools.kustomization import References
from bot.manifests.tools.target import KUSTOMIZATION_FILES, targets
from bot.manifests.yaml import load_all

NAMESPACE = "default"
RELEASE = "release-name"
"""As in `helm template`."""

TOOL_FILES = frozenset({*KUSTOMIZATION_FILES, "Chart.yaml"})


def declares_a_part(content: bytes, path: str) -> bool:
    """Whether one of TOOL_FILES is a library chart's or a Kustomize component's, which is never deployed by itself."""
    return any(dig(each, "type") == "library" or dig(each, "kind") == "Component" for each in load_all(content, path))


@contextmanager
def local_sources(
    path: Path, templater: Templater, values: Sequence[Path] = (), release: str = RELEASE
) -> Iterator["LocalFiles"]:
    """`values` are a chart's value files, in rising order of precedence."""
    path, values = _resolved(path), [_resolved(file) for file in values]
    if path.name in TOOL_FILES and path.is_file():
        path = path.parent
    if values and not (path / "Chart.yaml").is_file():
        raise PermanentError(f"value files need a chart, and {path} has no Chart.yaml")
    folder = path if path.is_dir() else path.parent
    repository = _repository_of(folder)
    if not any((path / name).is_file() for name in TOOL_FILES):
        yield PlainFiles(repository or folder, path)
        return
    boundary = repository or next(
        above for above in (path, *path.parents) if not _explored(_application(above, path), above).is_climbed_out_of
    )
    root = Path(os.path.commonpath([boundary, *values]))
    if root != boundary:  # Values that the user keeps elsewhere open no way out for the chart.
        Chart.from_folder(Checkout(boundary), path, None)
    app = _application(root, path, values, release)
    used = set(map(Path, _explored(app, root).visited))
    with TemporaryDirectory(prefix="sdo-local-") as scratch:
        yield _Templated(root, app, used, templater, Path(scratch).resolve())


class LocalFiles(Files):
    """Paths are relative to `root`: the Git checkout, or without one the folder that holds all that is used."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.nested: list[Path] = []
        """The charts and kustomizations below a plain folder. They are no part of its rendering."""
        self._checkout = Checkout(root)

    def content(self, path: str) -> bytes:
        return self._checkout.read(self.root / path)

    def read(self, path: str) -> str | None:
        if not self._checkout.locate(self.root / path).is_file():
            return None
        try:
            return _text(self.content(path))
        except UnicodeDecodeError as error:
            raise PermanentError(f"{path} is not UTF-8 text") from error


class PlainFiles(LocalFiles):
    """Each is read when it is asked for, so that one that cannot be read need not spoil the others."""

    def __init__(self, root: Path, path: Path) -> None:
        super().__init__(root)
        self._paths = [self._checkout.name(file) for file in (self._walk(path) if path.is_dir() else [path])]
        self._contents: dict[str, bytes] = {}

    def paths(self) -> list[str]:
        return self._paths

    def content(self, path: str) -> bytes:
        if path not in self._contents:
            self._contents[path] = super().content(path)
        return self._contents[path]

    def read(self, path: str) -> str | None:
        with suppress(KeyError, UnicodeDecodeError):
            return _text(self._contents[path])
        return super().read(path)

    def render(self, overlay: Overlay | None = None) -> Rendering:
        replaced = {path: _manifests((text or "").encode(), path) for path, text in (overlay or {}).items()}
        return by_identity([item for items in (self._parsed | replaced).values() for item in items], NAMESPACE)

    @cached_property
    def _parsed(self) -> dict[str, list[Json]]:
        contents = dict(within_limit((path, self.content(path)) for path in self._paths))
        return {path: _manifests(content, path) for path, content in contents.items()}

    def _walk(self, top: Path) -> list[Path]:
        files: list[Path] = []
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            if TOOL_FILES.isdisjoint(names):
                files += (Path(folder, name) for name in names if name.endswith(MANIFEST_EXTENSIONS))
            else:
                self.nested.append(Path(folder))
                subfolders.clear()
        return sorted(filter(Path.is_file, files), key=lambda file: file.parts)


class _Templated(LocalFiles):
    def __init__(self, root: Path, app: Application, used: set[Path], templater: Templater, scratch: Path) -> None:
        super().__init__(root)
        self._app, self._used, self._scratch = app, used, scratch
        self._renderer = Renderer(templater, "", ())

    def paths(self) -> list[str]:
        return sorted({self._checkout.name(file.resolve()) for file in self._used if file.is_file()})

    def render(self, overlay: Overlay | None = None) -> Rendering:
        if not overlay:
            return self._rendering
        copies = {self._mirror.locate(self._mirror.root / path): text for path, text in overlay.items()}
        saved = {copy: copy.read_bytes() if copy.is_file() else None for copy in copies}
        try:
            for copy, text in copies.items():
                _store(copy, None if text is None else text.encode())
            return self._renderer.render(self._app, [self._mirror.root])
        finally:
            for copy, content in saved.items():
                _store(copy, content)

    @cached_property
    def _rendering(self) -> Rendering:
        return self._renderer.render(self._app, [self.root])

    @cached_property
    def _mirror(self) -> Checkout:
        """A copy of what is used, whose links lead to the copies."""
        for path in self.paths():
            (self._scratch / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.root / path, self._scratch / path)
        links = {step for file in self._used for step in (file, *file.parents) if step.is_symlink()}
        for link in {link.parent.resolve() / link.name for link in links}:
            copy = self._scratch / self._checkout.name(link)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.symlink_to(self._scratch / self._checkout.name(link.resolve()))
        return Checkout(self._scratch)


def _resolved(given: Path) -> Path:
    """A link in a checkout is the checkout's word, not the user's, even if the user names it."""
    if not given.exists():
        raise PermanentError(f"{given} does not exist")
    repository = _repository_of(Path(os.path.abspath(given)).parent)  # noqa: PTH100
    if repository and not given.resolve().is_relative_to(repository.resolve()):
        raise RenderError(f"{given} leads outside the repository")
    return given.resolve()


def _repository_of(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


def _application(root: Path, folder: Path, values: Sequence[Path] = (), release: str = RELEASE) -> Application:
    helm = {"valueFiles": [f"/{file.relative_to(root).as_posix()}" for file in values]}
    source = Source(repo_url=root.as_uri(), path=folder.relative_to(root).as_posix(), helm=helm)
    return Application(key=AppKey("", release), sources=(source,), namespace=NAMESPACE)


def _explored(app: Application, root: Path) -> Checkout:
    """It has visited all that rendering looks at, as far as that gets: a fault is for rendering itself to report."""
    target = next(targets(app, [root]))
    with suppress(RenderError, UnsupportedSourceError):
        if target.tool == "helm":
            list(helm_values.inputs(target, Chart.from_folder(target.checkout, target.folder, None)))
        else:
            References(target.checkout).follow(".", target.folder)
    return target.checkout


def is_lying_about(content: bytes, path: str) -> bool:
    """Argo CD fails on JSON that is no manifest. On a person's disk, it is only lying about."""
    return path.endswith(".json") and b'"apiVersion"' not in content


def _manifests(content: bytes, path: str) -> list[Json]:
    return [] if is_lying_about(content, path) else manifests_of(content, path)


def _text(content: bytes) -> str:
    """To YAML a lone carriage return ends a line too."""
    return re.sub(r"\r(?!\n)", "\n", content.decode())


def _store(file: Path, content: bytes | None) -> None:
    if content is None:
        file.unlink(missing_ok=True)
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
