"""From parsed documents to manifests."""

from collections.abc import Iterable, Iterator
from typing import Any

from bot.domain.errors import RenderError
from bot.domain.values import Json


def manifests_in(documents: Iterable[Any], file: str) -> Iterator[Json]:
    """Each document, or the items of one that is a list such as `kind: List`."""
    for number, document in enumerate(documents, 1):
        if not isinstance(document, dict) or not isinstance(document.get("kind"), str) or not document["kind"]:
            raise RenderError(f"document {number} is not a manifest: it has no kind", file)
        if not isinstance(document.get("apiVersion", ""), str):
            raise RenderError(f"the apiVersion of document {number} is not a string", file)
        if isinstance(document.get("items"), list):
            yield from manifests_in(document["items"], file)
        elif document.get("items", True) is not None or document.keys() & {"spec", "status"}:
            yield document
