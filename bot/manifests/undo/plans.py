"""Ways of reading the difference between two revisions of some files as undos.

A difference is ambiguous: was that variable renamed, or was one removed and another added? Each plan is one
consistent answer. The first edits the least; the last can always reach the earlier revision byte for byte.
"""

from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from bot.manifests.undo.alignment import most_similar
from bot.manifests.undo.lines import split_lines
from bot.manifests.undo.parts import Part, Subtree, Undo, choice, subtree, text_of, undos_in
from bot.manifests.undo.streams import Identity, split_file, stream_of

Files = Mapping[str, str | None]


class File(NamedTuple):
    path: Part
    """Empty while the file is absent."""
    text: Part


class Plan:
    def __init__(self, current: Files, files: list[File]) -> None:
        self._current, self._files = current, files
        self.undos = [undo for file in files for part in file for undo in undos_in(part)]

    def overlay(self, taken: Set[Undo]) -> dict[str, str | None]:
        """The files that these undos change."""
        texts = {path: text_of(file.text, taken) for file in self._files if (path := text_of(file.path, taken))}
        paths = sorted({*self._current, *texts})
        return {path: texts.get(path) for path in paths if texts.get(path) != self._current.get(path)}


def plans(current: Files, earlier: Files) -> Iterator[Plan]:
    now, then = ({path: text for path, text in files.items() if text is not None} for files in (current, earlier))
    yield Plan(current, list(_edited_in_place(now, then)))
    yield Plan(current, [_by_structure(path, now.get(path), then.get(path)) for path in sorted(now | then)])
    yield Plan(current, [_by_lines(path, now.get(path), then.get(path)) for path in sorted(now | then)])


def _edited_in_place(now: dict[str, str], then: dict[str, str]) -> Iterator[File]:
    """Follows renamed files and moved documents, so that a fault in one is undone where it is now."""
    earlier_path = {path: path for path in now if path in then} | _renames(now, then)
    homes_now, homes_then = _homes(now), _homes(then)
    moved = {
        identity: text
        for identity, (path, text) in homes_then.items()
        if identity in homes_now and earlier_path.get(homes_now[identity][0]) != path
    }
    involved = {homes[identity][0] for identity in moved for homes in (homes_now, homes_then)}
    for path in sorted(now):
        if path in earlier_path or path in involved:
            old_path = earlier_path.get(path, path)
            text = split_file(path, now[path], then.get(old_path, ""), moved, edited_in_place=True)
            yield File(choice(path, old_path, ()), text)
        else:
            yield _by_structure(path, now[path], None)
    for path in sorted(then.keys() - {*earlier_path.values()} - involved):
        yield _by_structure(path, None, then[path])


def _renames(now: dict[str, str], then: dict[str, str]) -> dict[str, str]:
    """Any two manifests look alike, so those must also have a resource in common."""
    added, removed = sorted(now.keys() - then), sorted(then.keys() - now)
    renames = {}
    for i, j in most_similar([now[path] for path in added], [then[path] for path in removed]).items():
        ours, theirs = _homes({added[i]: now[added[i]]}), _homes({removed[j]: then[removed[j]]})
        if ours.keys() & theirs or not (ours or theirs):
            renames[added[i]] = removed[j]
    return renames


def _homes(files: dict[str, str]) -> dict[Identity, tuple[str, str]]:
    """The file and text of each named resource that is written once. A patch shares its target's identity."""
    homes: dict[Identity, list[tuple[str, str]]] = {}
    for path, text in files.items():
        for identity, document in stream.documents if (stream := stream_of(path, text)) else []:
            homes.setdefault(identity, []).append((path, document))
    return {identity: found[0] for identity, found in homes.items() if len(found) == 1 and identity[-1]}


def _by_structure(path: str, now: str | None, then: str | None) -> File:
    if now is not None and then is not None:
        return File(path, split_file(path, now, then, {}, edited_in_place=False))
    stream = stream_of(path, now or then or "")
    if stream is None or len(stream.documents) < 2:
        return _by_lines(path, now, then)
    # The file comes and goes with the last of its documents.
    text = subtree(now or "", then or "", split_file(path, now or "", then or "", {}, edited_in_place=False))
    return File(Subtree(path if now else "", path if then else "", path, text.undos), text)


def _by_lines(path: str, now: str | None, then: str | None) -> File:
    if now is not None and then is not None:
        return File(path, split_lines(now, then, (path,)))
    text = now or then or ""
    return File(Undo("" if now is None else path, "" if then is None else path, (text,)), text)
