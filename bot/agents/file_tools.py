"""Tools that read and edit the scratch checkout. The model only ever sees, and matches against, redacted text."""

from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from bot.agents.tools import ToolError
from bot.diagnosis.case import Case
from bot.diagnosis.redaction import MARK, Redactor
from bot.diagnosis.secret_files import holds_credentials
from bot.manifests.files import Readable
from bot.manifests.workspace import FileError, Workspace, texts_between
from bot.reports.templating import clip

PAGE_LINES = 300
LISTED_FILES = 200
MATCHES = 60
FEW_MATCHES = 10
CONTEXT_LINES = 3
FILES_OF_A_COMMIT = 30
CHARACTERS_OF_A_COMMIT, LEAST_OF_A_DIFF = 12_000, 4000
CODE_CHARACTERS = 2500


class FileReader:
    def __init__(self, files: Readable, redactor: Redactor) -> None:
        self._files, self._redactor = files, redactor

    def list_files(self, glob: str = "*") -> str:
        """The repository's files. In `glob`, `*` also matches `/`; a folder's name lists all below it."""
        paths = self._matching(glob)
        more = [f"[{len(paths) - LISTED_FILES} more]"] if len(paths) > LISTED_FILES else []
        return "\n".join(paths[:LISTED_FILES] + more) or "No file matches."

    def read_file(self, path: str, first_line: int = 1) -> str:
        """A file of the repository, as it now stands, 300 lines at a time."""
        return page(self.visible(path), first_line)

    def search(self, text: str, glob: str = "*") -> str:
        """Lines of the repository that contain `text` (literal, ignoring case). A few matches come with the
        lines around them, marked `-`."""
        found = dict(self._files_with(text.lower(), glob))
        matches = [
            (path, n) for path, lines in found.items() for n, line in enumerate(lines) if text.lower() in line.lower()
        ]
        around = CONTEXT_LINES if len(matches) <= FEW_MATCHES else 0
        shown = dict.fromkeys(
            f"{path}:{near + 1}{':' if (path, near) in matches else '-'} {clip(found[path][near], 200)}"
            for path, n in matches[:MATCHES]
            for near in range(max(n - around, 0), min(n + around + 1, len(found[path])))
        )
        more = [f"[{len(matches) - MATCHES} more; narrow the search]"] if len(matches) > MATCHES else []
        return "\n".join([*shown, *more]) or "No line matches."

    def visible(self, path: str) -> str:
        text = self._files.read(path)
        if self._is_off_limits(path):
            raise ToolError(f"{path} is the kind of file that holds credentials, and SDO does not read it.")
        if text is None:
            similar = get_close_matches(path, self._files.paths(), cutoff=0.5)
            raise ToolError(f"There is no file {path}." + (f" Similar: {', '.join(similar)}." if similar else ""))
        return self._hidden(text)

    def _is_off_limits(self, path: str) -> bool:
        return holds_credentials(path)

    def _hidden(self, text: str) -> str:
        return self._redactor.text(text.replace("\r\n", "\n"))

    def _matching(self, glob: str) -> list[str]:
        pattern = glob.removeprefix("./").replace("**/", "*").rstrip("/").removeprefix(".") or "*"
        patterns = (glob, pattern, f"{pattern}/*")
        return [path for path in self._files.paths() if any(fnmatchcase(path, each) for each in patterns)]

    def _files_with(self, text: str, glob: str) -> Iterator[tuple[str, list[str]]]:
        for path in self._matching(glob):
            with suppress(FileError):
                if not self._is_off_limits(path) and text in (content := self._files.read(path) or "").lower():
                    yield path, self._hidden(content).split("\n")


class FileTools(FileReader):
    def __init__(self, case: Case, workspace: Workspace) -> None:
        super().__init__(workspace, case.redactor)
        self._case, self._workspace = case, workspace

    def show_commit(self, sha: str) -> str:
        """A commit's message and its diff."""
        for checkout in self._workspace.checkouts:
            repository = checkout.repository
            if sha.isalnum() and (full := repository.resolve(sha)):
                commit, parent = repository.log(full, limit=1)[0], repository.resolve(f"{full}^")
                heading = f"{commit.sha[:10]} by {commit.author}: {commit.subject}\n{commit.body}".strip()
                if parent is None:
                    return f"{heading}\nThis is the first commit: it adds every file."
                paths = repository.changed_files(parent, full)
                shown = (p for p in paths[:FILES_OF_A_COMMIT] if not self._is_off_limits(checkout.prefix + p))
                texts = texts_between(repository, parent, full, shown)
                whole = (self._case.file_diff(checkout.prefix + path, old, new) for path, old, new in texts)
                share = max(CHARACTERS_OF_A_COMMIT // (len(paths) or 1), LEAST_OF_A_DIFF)
                diffs = [clip(diff, share) for diff in whole]  # Or one file would crowd out the rest.
                return "\n".join([heading, *diffs, *(f"Also changed: {path}" for path in paths[FILES_OF_A_COMMIT:])])
        raise ToolError(f"There is no commit {sha}.")

    def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace the one occurrence of `old` by `new`. With `old` empty, create the file, holding `new`.
        With both empty, delete it."""
        if MARK in old or MARK in new:
            raise ToolError("Redacted text can be neither matched nor written. Edit around it.")
        current = self._workspace.read(path)
        if not old:
            if current is not None and new:
                raise ToolError(f"{path} exists. Give the text to replace as `old`.")
            if not new:
                self.visible(path)
            self._workspace.write(path, new or None)
            return f"{'Created' if new else 'Deleted'} {path}."
        seen = self.visible(path)
        assert current is not None
        if (times := seen.count(old)) != 1:
            raise ToolError(mismatch(seen, old, times))
        # Files are shown with plain line ends, and keep their own.
        newline = "\n" if old in current and ("\n" in old or "\r\n" not in current) else "\r\n"
        old, new = old.replace("\n", newline), new.replace("\n", newline)
        if current.count(old) != 1:
            raise ToolError("`old` is ambiguous here. Take in more of its line, or keep to a single line.")
        self._workspace.write(path, current.replace(old, new))
        line = current.count("\n", 0, current.index(old)) + 1
        shared = " Other applications use this file too." if self._is_shared(path) else ""
        return f"Edited {path} at line {line}.{shared}"

    def _is_shared(self, path: str) -> bool:
        return self._case.siblings.shared(path)

    def _is_off_limits(self, path: str) -> bool:
        """Redaction needs a label to go by. Only the application's own such files are known well enough."""
        if not super()._is_off_limits(path):
            return False
        checkout, inner = self._workspace.locate(path)
        return not any(PurePosixPath(inner).is_relative_to(folder) for folder in self._case.sources.folders(checkout))


def code_changes(case: Case) -> str:
    """What a new image may have brought: the short diffs, since the baseline, of files that are no manifests."""
    if not (case.comparison and any(change.path[-1:] == ("image",) for change in case.evidence.changes)):
        return ""
    changed, diffs = set(case.changed_files()[:FILES_OF_A_COMMIT]), ""
    for checkout in case.sources.checkouts:
        start, end = map(checkout.commit_in, (case.comparison.baseline.revisions, case.revisions))
        paths = (path for path in checkout.repository.changed_files(start, end) if checkout.prefix + path in changed)
        code = (path for path in paths if not (path.endswith((".yaml", ".yml", ".tpl")) or holds_credentials(path)))
        for path, old, new in texts_between(checkout.repository, start, end, code):
            diff = case.file_diff(checkout.prefix + path, old, new)
            diffs += f"{diff}\n" if len(diffs) + len(diff) <= CODE_CHARACTERS else ""
    return diffs.strip()


def page(text: str, first_line: int) -> str:
    lines = text.removesuffix("\n").split("\n")
    start = max(first_line, 1) - 1
    end = start + PAGE_LINES
    more = [f"[{len(lines)} lines in all; go on with first_line={end + 1}]"] if end < len(lines) else []
    return "\n".join(lines[start:end] + more)


def mismatch(text: str, old: str, times: int) -> str:
    if times:
        return f"`old` occurs {times} times. Take in a neighbouring line to make it unique."
    first = next((line for line in old.split("\n") if line.strip()), old)
    similar = get_close_matches(first, text.split("\n"), n=2)
    return "`old` is not in the file; white space counts." + "".join(f"\nA similar line: {line!r}" for line in similar)
