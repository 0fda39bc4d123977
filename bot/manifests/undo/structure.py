"""Undos for one YAML document that parses in both revisions: by scalar, by key and by list item.

Comments, spacing and the order of keys get no undo, and so stay as they are now.
"""

from collections.abc import Iterator

from bot.manifests.positions import Entry, Node, column, outline
from bot.manifests.undo.alignment import Pair, align, apart, by_similarity, by_similarity_or_position
from bot.manifests.undo.layout import Layout, indented
from bot.manifests.undo.lines import split_lines
from bot.manifests.undo.parts import Part, Place, Run, choice, subtree, text_of

MARKER = "---"


def split_document(now: str, then: str, place: Place, *, edited_in_place: bool) -> Part:
    """Both start with MARKER. If `edited_in_place`, a similar item in another's place is that one, edited."""
    ours, theirs = (Entry(None, 0, len(MARKER), root, root.end) for root in (outline(now), outline(then)))
    return Run([MARKER, _Splitter(now, then, edited_in_place).value(ours, theirs, place), now[ours.end :]])


class _Splitter:
    def __init__(self, now: str, then: str, edited_in_place: bool) -> None:
        self._now, self._then, self._edited_in_place = now, then, edited_in_place

    def value(self, ours: Entry, theirs: Entry, place: Place) -> Part:
        """Everything after the colon or dash."""
        a, b = ours.value, theirs.value
        now = self._now[ours.head : ours.end]
        if now == self._then[theirs.head : theirs.end]:
            return now
        if a.entries and b.entries and a.kind == b.kind:
            layouts = Layout(self._now, ours), Layout(self._then, theirs)
            pairs = self._pairs(a, b)
            # Between flow and block style, only a scalar can be carried over, and only into another's place.
            scalars = all(entry.value.kind == "scalar" for entry in a.entries + b.entries)
            if a.flow == b.flow or (scalars and all(i is not None for i, _ in pairs)):
                return layouts[0].joined(list(self._entries(*layouts, pairs, place)))
        shift = column(self._now, ours.start) - column(self._then, theirs.start)
        then = text_of(indented(self._then[theirs.head : theirs.end], shift), frozenset())
        if a.entries and _is_empty(self._then, b):
            return subtree(now, then, Layout(self._now, ours).all_one_sided(place, None, added=True))
        if b.entries and _is_empty(self._now, a):
            contents = Layout(self._then, theirs).all_one_sided(place, object(), added=False)
            return subtree(now, then, indented(contents, shift))
        if "\n" not in now + then:
            return self._one_line(ours, theirs, place)
        multiline_scalars = a.kind == b.kind == "scalar" and "\n" in now and "\n" in then
        return split_lines(now, then, place) if multiline_scalars else choice(now, then, place)

    def _one_line(self, ours: Entry, theirs: Entry, place: Place) -> Part:
        """The comment stays, and an anchor is an undo of its own: a new alias may depend on it."""
        a, b, now, then = ours.value, theirs.value, self._now, self._then
        if a.start == a.end or b.start == b.end:
            return Run([choice(now[ours.head : a.end], then[theirs.head : b.end], place), now[a.end : ours.end]])
        cut = b.content if a.start < a.content else b.start
        properties = choice(now[a.start : a.content], then[b.start : cut], place)
        content = choice(now[a.content : a.end], then[cut : b.end], place)
        return Run([now[ours.head : a.start], properties, content, now[a.end : ours.end]])

    def _pairs(self, a: Node, b: Node) -> list[Pair]:
        now, then = _keyed(self._now, a), _keyed(self._then, b)
        if all(name is not None for name, _ in now + then):
            return list(align(now, then, by_similarity if self._edited_in_place else apart, movable=True))
        ordered_now, ordered_then = (
            [(name or " ".join(text.split()), text) for name, text in items] for items in (now, then)
        )
        pairing = by_similarity_or_position if self._edited_in_place else apart
        return list(align(ordered_now, ordered_then, pairing, movable=False))

    def _entries(self, ours: Layout, theirs: Layout, pairs: list[Pair], place: Place) -> Iterator[Part]:
        written = ""  # Of the comments above the next current entry.
        for position, (i, j) in enumerate(pairs):
            if i is not None:
                above, separator = ours.lead(i)
                above, written = above.removeprefix(written), ""
                if j is not None:
                    yield Run([above, separator, self._entry(ours.node.entries[i], theirs.node.entries[j], place)])
                elif _belongs_to_entry(above, self._then, _next_leads(ours, theirs, pairs, position)):
                    yield ours.one_sided(i, above + separator, place, None, added=True)
                else:
                    yield Run([above, ours.one_sided(i, separator, place, None, added=True)])
            elif j is not None:
                above, separator = theirs.lead(j)
                leads = _next_leads(ours, theirs, pairs, position)
                if not _belongs_to_entry(above, self._now, leads):
                    # It was left behind, and the entry goes back under it.
                    if leads and leads[0].startswith(written + above):
                        written += above
                        yield above
                    above = ""
                lead = above + (theirs.separator if ours.node.flow else separator)
                yield indented(theirs.one_sided(j, lead, place, object(), added=False), ours.column - theirs.column)

    def _entry(self, ours: Entry, theirs: Entry, place: Place) -> Part:
        head: Part = self._now[ours.start : ours.head]
        if ours.key != theirs.key:
            head = choice(self._now[ours.start : ours.head], self._then[theirs.start : theirs.head], place)
        return Run([head, self.value(ours, theirs, (*place, _name(self._then, theirs) or ""))])


def _next_leads(ours: Layout, theirs: Layout, pairs: list[Pair], position: int) -> tuple[str, str] | None:
    """What is above the next entry that both revisions have, in each of them."""
    for index in range(position, len(pairs)):
        i, j = pairs[index]
        if i is not None and j is not None:
            return ours.lead(i)[0], theirs.lead(j)[0]
    return None


def _belongs_to_entry(above: str, other_revision: str, next_leads: tuple[str, str] | None) -> bool:
    """Whether these comments and blank lines came, or went, with the entry below them."""
    if comments := [line.strip() for line in above.splitlines() if line.strip()]:
        return not any(comment in other_revision for comment in comments)
    return next_leads is None or next_leads[0] == next_leads[1]


def _keyed(text: str, node: Node) -> list[tuple[str | None, str]]:
    return [(_name(text, entry), text[entry.start : entry.value.end]) for entry in node.entries]


def _name(text: str, entry: Entry) -> str | None:
    """Its key, or the `name` of a list item."""
    names = (inner.value for inner in entry.value.entries if inner.key == "name")
    return entry.key or next((text[name.content : name.end].strip("\"'") for name in names), None)


def _is_empty(text: str, node: Node) -> bool:
    return not node.entries and (node.flow or text[node.start : node.end] in ("", "~", "null"))
