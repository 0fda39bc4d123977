"""From parsed documents to manifests."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bot.domain.errors import RenderError
from bot.domain.values import Json


def manifests_in(documents: Iterable[Any], file: str, lines: Sequence[int] = ()) -> Iterator[Json]:
    """Each document, or the items of one that is a list such as `kind: List`. `lines` are where each starts."""
    for number, document in enumerate(documents, 1):
        line = lines[number - 1] if lines else None
        if not isinstance(document, dict) or not isinstance(document.get("kind"), str) or not document["kind"]:
            raise RenderError(f"document {number} is not a manifest: it has no kind", file, line)
        if not isinstance(document.get("apiVersion", ""), str):
            raise RenderError(f"the apiVersion of document {number} is not a string", file, line)
        if isinstance(document.get("items"), list):
            yield from manifests_in(document["items"], file)
        elif document.get("items", True) is not None or document.keys() & {"spec", "status"}:
            yield document
