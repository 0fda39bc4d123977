"""Small changes to text files, as data."""

from dataclasses import dataclass
from pathlib import Path

from lab.processes import LabError


@dataclass(frozen=True)
class Edit:
    path: str
    old: str
    new: str

    def apply(self, root: Path) -> None:
        """Replace the one occurrence; anything else means that the file is not what the edit expects."""
        file = root / self.path
        text = file.read_text()
        if (count := text.count(self.old)) != 1:
            raise LabError(f"{self.path} holds {self.old!r} {count} times, not once")
        file.write_text(text.replace(self.old, self.new))

    def undone(self) -> "Edit":
        return Edit(self.path, self.new, self.old)
