"""The one place that decides what is a secret. Whatever leaves SDO passes through `Redactor.text`.

A secret is found by its shape (a vendor's token), by its label (`password=`), or because the same
value was labelled elsewhere: a password set in a manifest is also hidden where a log echoes it.
"""

import base64
import binascii
import hmac
import re
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from bot.diagnosis import secret_patterns as patterns
from bot.domain.values import Json, Value, dig

MARK = "[REDACTED"
SHORTEST_RECOGNISED = 6
V = TypeVar("V", bound=Value)


class Redactor:
    def __init__(self, known: Iterable[str] = (), key: bytes | None = None) -> None:
        self._known = frozenset(value for value in known if len(value) >= SHORTEST_RECOGNISED)
        self._key = key or secrets.token_bytes(16)
        longest_first = sorted(self._known, key=len, reverse=True)
        self._known_pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def knowing(self, manifests: Iterable[Json]) -> "Redactor":
        """A redactor that also hides the secrets of these manifests wherever else they appear."""
        found: set[str] = set()
        names: set[str] = set()

        def remember(secret: str) -> str:
            found.update(line.strip() for line in secret.splitlines())
            return secret

        for manifest in manifests:
            names.add(dig(manifest, "metadata", "name"))
            _hide_fields(_decoded(manifest), remember, lambda text: patterns.hide(text, remember))
        # A password such as `postgres` is also a word and a name: hiding it everywhere would blind the reader.
        telling = {value for value in found - names if not patterns.WORD.fullmatch(value)}
        return Redactor(self._known | telling, self._key)

    def text(self, text: str) -> str:
        """Keeps the number of lines."""
        return patterns.hide(self._known_pattern.sub(lambda match: self._mark(match[0]), text), self._mark)

    def manifest(self, manifest: Json) -> Json:
        hidden: Json = _hide_fields(manifest, self._mark, self.text)
        if manifest.get("kind") == "Secret":
            for section in ("data", "stringData"):
                if isinstance(entries := manifest.get(section), dict):
                    hidden[section] = {key: self._mark(str(value)) for key, value in entries.items()}
        return hidden

    def value(self, value: V) -> V:
        """Every text in it but its edits, which the judge refuses if they hold a secret."""

        def clean(node: Any) -> Any:
            if isinstance(node, dict):
                return {key: item if key == "patches" else clean(item) for key, item in node.items()}
            if isinstance(node, list):
                return [clean(item) for item in node]
            return self.text(node) if isinstance(node, str) else node

        return value.model_validate(clean(value.model_dump(mode="json")))

    def _mark(self, secret: str) -> str:
        """The tag shows whether two secrets are equal. Its key is never stored, so it cannot be guessed from."""
        tag = hmac.digest(self._key, secret.encode(errors="replace"), "sha256")[:2].hex()
        return f"{MARK}-{tag}]"


def _hide_fields(node: Any, hide: Callable[[str], str], scan: Callable[[str], str], label: str = "") -> Any:
    if isinstance(node, dict):
        name = str(node.get("name", ""))
        return {k: _hide_fields(v, hide, scan, name if k == "value" else str(k)) for k, v in node.items()}
    if isinstance(node, list):
        flags = ["", *(item if isinstance(item, str) and item.startswith("--") else "" for item in node)]
        return [_hide_fields(item, hide, scan, flag) for item, flag in zip(node, flags, strict=False)]
    if isinstance(node, str | int) and patterns.is_secret(label, str(node)):
        return hide(str(node))
    return scan(node) if isinstance(node, str) else node


def _decoded(manifest: Json) -> Any:
    """A Secret's values, plain and encoded, each labelled as a secret unless its key says otherwise."""
    if manifest.get("kind") != "Secret":
        return manifest
    values = []
    for section in ("data", "stringData"):
        entries = manifest.get(section)
        for key, value in entries.items() if isinstance(entries, dict) else ():
            if not patterns.PUBLIC_KEY_NAME.search(key):
                values.append(str(value))
                with suppress(binascii.Error, ValueError):
                    values.append(base64.b64decode(str(value), validate=True).decode())
    return [[{"secret": value}, value] for value in values]
