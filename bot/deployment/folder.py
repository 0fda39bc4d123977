"""The folder that is to be deployed. Nothing outside it is read, through a link or otherwise."""

from pathlib import Path
from posixpath import join, normpath

from bot.domain.errors import RenderError
from bot.knowledge.architecture.codebase import Codebase
from bot.manifests.workspace.scratch import MAX_FILE_BYTES


class Folder:
    def __init__(self, root: Path, codebase: Codebase) -> None:
        """The codebase leaves out what Git ignores. `read` does not, since Compose reads an ignored `.env` too."""
        self.root, self.codebase = root, codebase

    def holds(self, path: str) -> bool:
        return path.isprintable() and not path.startswith("~") and self._real(path).is_relative_to(self.root)

    def is_file(self, path: str) -> bool:
        return self.holds(path) and self._real(path).is_file()

    def is_executable(self, path: str) -> bool:
        return bool(self._real(path).stat().st_mode & 0o100)

    def read(self, path: str) -> str:
        if not self.holds(path):
            raise RenderError("lies outside the folder that is deployed; give a PATH that holds it", path)
        try:
            if self._real(path).stat().st_size > MAX_FILE_BYTES:
                raise RenderError(f"larger than {MAX_FILE_BYTES:,} bytes", path)
            text = self._real(path).read_text(encoding="utf-8-sig")
        except OSError as error:
            raise RenderError(str(error.strerror), path) from error
        except UnicodeDecodeError as error:
            raise RenderError("not text in UTF-8", path, error.object.count(b"\n", 0, error.start) + 1) from error
        if "\0" in text:
            raise RenderError("not text in UTF-8", path, text.count("\n", 0, text.index("\0")) + 1)
        return text

    def _real(self, path: str) -> Path:
        return (self.root / path).resolve()


def beside(base: str, path: str) -> str:
    """A path as written in a file of the folder `base`."""
    return path if path.startswith("~") or "://" in path else normpath(join(base, path))
