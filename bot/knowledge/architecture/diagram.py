"""The Mermaid diagram. Names appear only as quoted labels, with every special character as an entity."""

import re
from collections.abc import Iterator, Mapping, Sequence

from bot.knowledge.architecture.codebase import digest
from bot.knowledge.architecture.components import Component

MOST_ARROWS = 250
MOST_BOXES = 150
LONGEST_LABEL = 63
"""Mermaid refuses more than 500 edges or 50,000 characters."""

Arrows = Mapping[tuple[str, str], bool]
"""Whether each call is configured, or only seen in code."""


def diagram(components: Sequence[Component], arrows: Arrows) -> str:
    own = {component.name: component for component in components}
    names = list(dict.fromkeys([*own, *(target for _, target in arrows)]))
    shown = names[:MOST_BOXES]
    lines = ["flowchart LR", *(_box(name, is_own=name in own) for name in shown)]
    drawn = [(ends, solid) for ends, solid in arrows.items() if set(ends) <= set(shown)][:MOST_ARROWS]
    lines += (f"  {_id(caller)} {'-->' if solid else '-.->'} {_id(target)}" for (caller, target), solid in drawn)
    lines += _ways_in([name for name in shown if name in own and own[name].exposed_by])
    if len(shown) < len(names) or len(drawn) < len(arrows):
        lines.append(f'  more["{len(names) - len(shown)} more components and {len(arrows) - len(drawn)} more calls"]')
    return "\n".join(lines)


def _ways_in(exposed: Sequence[str]) -> Iterator[str]:
    if exposed:
        yield '  outside(("outside"))'
    yield from (f"  outside ==> {_id(name)}" for name in exposed)


def _box(name: str, *, is_own: bool) -> str:
    label = re.sub(r"[^\w .\-]|_", lambda match: f"#{ord(match[0])};", name[:LONGEST_LABEL]) or "?"
    return f'  {_id(name)}["{label}"]' if is_own else f'  {_id(name)}{{{{"{label}"}}}}'


def _id(name: str) -> str:
    """Readable, stable as others come and go, and never a keyword such as `end`."""
    plain = name.replace("-", "_") if re.fullmatch(r"[a-z0-9\-]{1,40}", name) else f"X{digest([name])[:8]}"
    return f"c_{plain}"
