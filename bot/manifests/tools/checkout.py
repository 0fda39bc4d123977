"""The one way to a file of an untrusted repository."""

import os
from pathlib import Path

from bot.domain.errors import RenderError
from bot.manifests.yaml import MAX_SIZE


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.visited: set[Path] = set()
        """Every path that was asked for, before following links."""

    def locate(self, path: Path, named_in: str | None = None) -> Path:
        """Where `path` really leads, whether or not anything is there. Refused if that is outside."""
        # Go's tools drop `..` before they follow links, so the same is done here.
        written = Path(os.path.normpath(path))
        if "\0" in str(written) or len(bytes(written)) > 4000 or max(map(len, bytes(written).split(b"/"))) > 255:
            raise RenderError("a path is too long, or is not text", named_in)
        if written.is_relative_to(self.root):
            real = Path(os.path.realpath(written))
            if real.is_relative_to(self.root):
                self.visited.add(written)
                return real
        shown = str(path).removeprefix(f"{self.root}/")
        raise RenderError(f"{shown} leads outside the repository", named_in)

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def read(self, path: Path) -> bytes:
        real = self.locate(path)
        try:
            if real.stat().st_size > MAX_SIZE:
                raise RenderError(f"larger than the limit of {MAX_SIZE // 2**20} MiB", self.name(path))
            return real.read_bytes()
        except OSError as error:
            raise RenderError(str(error.strerror).lower(), self.name(path)) from error
