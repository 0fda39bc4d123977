"""An application's source files, wherever they are kept."""

from collections.abc import Mapping
from typing import Protocol

from bot.domain.resources import Rendering

Overlay = Mapping[str, str | None]
"""New texts by path. None stands for no file."""


class Readable(Protocol):
    def paths(self) -> list[str]:
        """It may list files that the application does not use."""

    def read(self, path: str) -> str | None:
        """None if there is no such file. Raises PermanentError if it is not text."""


class Files(Readable, Protocol):
    def render(self, overlay: Overlay | None = None) -> Rendering:
        """With the overlay's texts in place of the files', for this once."""
