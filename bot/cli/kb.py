"""`sdo kb`: kb/ and policies/ of a checkout. It needs no cluster, forge or model."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.adapters.templater import Programs
from bot.cli.terminal import printable
from bot.domain.errors import PermanentError
from bot.domain.values import Json
from bot.knowledge import expiry, postmortems
from bot.knowledge.library import Library, is_page
from bot.manifests.render import Renderer
from bot.phases.lint import lint as problems_in
from bot.reports.templating import clip, count

FOLDERS = ("kb", "policies")
EXCERPT = 200


def lint(path: Path, *, as_json: bool) -> int:
    files = _files(_top(path))
    problems = problems_in(files)
    errors = sum(problem.severity == "error" for problem in problems)
    lines = [f"{p.severity}: {p.file}{f':{p.line}' if p.line else ''}: {p.message}" for p in problems]
    total = f"{count(errors, 'error')}, {count(len(problems) - errors, 'warning')} in {count(len(files), 'file')}"
    _report({"findings": [problem._asdict() for problem in problems]}, [*lines, total], as_json=as_json)
    return int(errors > 0)


def search(words: str, path: Path, *, limit: int, as_json: bool) -> None:
    library = _library(_top(path))
    hits = list(islice(_hits(library, words), max(limit, 0)))
    lines = [
        line for hit in hits for line in (hit["file"], *(f"    {hit[key]}" for key in ("title", "text") if hit[key]))
    ]
    _report({"results": hits, "skipped": _skipped(library)}, lines or ["Nothing found."], as_json=as_json)


def expire(path: Path, *, write: bool, as_json: bool) -> None:
    top = _top(path)
    library = _library(top)
    lessons = expiry.all_perishable(library.lessons)
    with TemporaryDirectory(prefix="sdo-kb-") as scratch:
        expired, unchecked = expiry.in_checkout(top, library.lessons, Renderer(Programs(Path(scratch)), "", ()))
    for page, reason in expired.items() if write else ():
        text = (top / page).read_bytes().decode(errors="surrogateescape")
        (top / page).write_bytes(postmortems.retired(text, reason).encode(errors="surrogateescape"))
    result = {
        "expired": [{"file": page, "reason": reason} for page, reason in expired.items()],
        "unchecked": [{"folder": folder, "reason": reason} for folder, reason in unchecked.items()],
        "skipped": _skipped(library),
    }
    lines = [
        *(f"{'retired' if write else 'expired'}: {page}: {reason}" for page, reason in expired.items()),
        *(f"unchecked: {folder}: {reason}" for folder, reason in unchecked.items()),
        f"{len(expired)} of {count(len(lessons), 'lesson')} expired."
        + (" Retire them with --write." if expired and not write else ""),
    ]
    _report(result, lines, as_json=as_json)


def _hits(library: Library, words: str) -> Iterator[Json]:
    seen = set()
    for path in library.search(words):
        lesson = library.lessons.taught_by(path)
        if lesson is None:
            yield {"file": path, "title": "", "text": clip(library.excerpt(path), EXCERPT), "retired": False}
        elif lesson not in seen:
            seen.add(lesson)
            page, times = lesson.source, count(len(lesson.incidents), "time")
            outcome = "retired" if lesson.retired else page.facts.outcome
            title = f"{page.headline}: {page.facts.fix} ({outcome}; seen {times})"
            yield {"file": page.path, "title": title, "text": page.lesson or page.cause, "retired": lesson.retired}


def _top(path: Path) -> Path:
    """The folder that holds kb/ or policies/, from any path within the repository."""
    if not path.exists():
        raise PermanentError(f"{path} does not exist")
    for folder in (path.resolve(), *path.resolve().parents):
        if any((folder / name).is_dir() for name in FOLDERS) or (folder / ".git").exists():
            return folder
    raise PermanentError(f"there is no kb/ or policies/ in or above {path}")


def _files(top: Path) -> dict[str, bytes]:
    files = (file for name in FOLDERS for file in (top / name).rglob("*") if file.is_file() and not file.is_symlink())
    return {file.relative_to(top).as_posix(): file.read_bytes() for file in files}


def _library(top: Path) -> Library:
    library = Library()
    library.add({path: content for path, content in _files(top).items() if is_page(path)})
    return library


def _skipped(library: Library) -> list[str]:
    return list(map(str, library.damaged.values()))


def _report(result: Json, lines: Iterable[str], *, as_json: bool) -> None:
    skipped = (f"skipped: {error}" for error in result.get("skipped", ()))
    one_each = (printable(line).replace("\n", " ") for line in (*skipped, *lines))
    print(json.dumps(result) if as_json else "\n".join(one_each))
