"""The files that a summary may be drawn from, and digests that tell when they have changed."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from bot.domain.errors import PermanentError
from bot.manifests.files import Readable
from bot.manifests.workspace import FileError, as_text
from bot.manifests.workspace.scratch import MAX_FILE_BYTES

CODE = (
    *(".c", ".cc", ".clj", ".cpp", ".cs", ".dart", ".erl", ".ex", ".exs", ".fs", ".go", ".groovy", ".h", ".java"),
    *(".js", ".cjs", ".mjs", ".kt", ".lua", ".php", ".pl", ".py", ".rb", ".rs", ".scala", ".sh", ".swift", ".ts"),
)
SETTINGS = (".conf", ".config", ".ini", ".properties", ".template", ".toml")
FOREIGN = re.compile(r"(^|/)(\.git|node_modules|vendor|third_party|\.?venv|site-packages|__pycache__|\.terraform)/")
ASIDE = re.compile(r"(^|/)(\.\w+|tests?|testdata|e2e|examples?|samples?|extras|([\w\-]*-)?docs?)/")
_SPRING_OR_NET = re.compile(r"(^|/)(application|appsettings)[\w.\-]*\.(ya?ml|json)$")
_NOT_RUN = re.compile(
    r"(^|/)(tests?|__tests__|spec|testdata|e2e|docs?|examples?|static|public|assets|dist|gradle|gen|genproto|generated)/"
    r"|(^|/)(test_|\.)[^/]*$|(_test|Tests?|\.test|\.spec|\.min|\.pb|_pb2|_pb2_grpc|_pb)\.\w+$"
)


class Codebase:
    """Without dependencies' code, and without kb/: a summary must not be drawn from itself."""

    def __init__(self, files: Readable) -> None:
        self._files = files
        self._paths = sorted(path for path in files.paths() if not (path.startswith("kb/") or FOREIGN.search(path)))
        self._known = frozenset(self._paths)
        self.text = cache(self._text)

    def __contains__(self, path: str) -> bool:
        return path in self._known

    def paths(self) -> list[str]:
        return self._paths

    def read(self, path: str) -> str | None:
        text = self._files.read(path) if path in self else None
        return None if text is None else text.removeprefix("\ufeff").replace("\r\n", "\n")

    def under(self, place: str) -> list[str]:
        """A place is a file, a folder, or `.` for everything."""
        if place == "." or place in self:
            return self._paths if place == "." else [place]
        return self._paths[bisect_left(self._paths, f"{place}/") : bisect_left(self._paths, f"{place}0")]

    def program(self, places: Iterable[str]) -> list[str]:
        """The code and settings that people wrote for production: no tests, nothing generated."""
        found = (
            path
            for place in places
            for path in self.under(place)
            if path.endswith(CODE + SETTINGS) or _SPRING_OR_NET.search(path)
            if not _NOT_RUN.search(path.removeprefix(place))
        )
        return list(dict.fromkeys(found))

    def digest(self, places: Iterable[str]) -> str:
        """Of the program at each folder, and of each file named. A new README or image tag leaves it as it is."""
        paths = {path for place in places for path in ([place] if place in self else self.program([place]))}
        return digest(part for path in sorted(paths) for part in (path, self.text(path)))

    def _text(self, path: str) -> str:
        """Empty for what is not text."""
        with suppress(PermanentError):
            return self.read(path) or ""
        return ""


class Disk:
    """The listed files of a folder. Links are left out, so reading never leaves it."""

    def __init__(self, root: Path, listing: Callable[[], Iterable[str]]) -> None:
        self._root, self._listing = root, listing

    def paths(self) -> list[str]:
        files = {path: self._root / path for path in self._listing() if path.isprintable() and not FOREIGN.search(path)}
        return [path for path, file in files.items() if file.is_file() and file.resolve() == file]

    def read(self, path: str) -> str | None:
        try:
            if (self._root / path).stat().st_size > MAX_FILE_BYTES:
                raise FileError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes")
            return as_text((self._root / path).read_bytes(), path)
        except OSError as error:
            raise FileError(f"{path}: {error.strerror}") from error


def digest(parts: Iterable[str]) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]
