"""The full record of each agent run, on local disk. Nothing depends on its being there."""

import json
from collections.abc import Iterator
from pathlib import Path

from bot.domain.values import Json


class Records:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, attempt: int, text: str) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path(attempt).write_text(text, encoding="utf-8", errors="replace")

    def read(self, attempt: int) -> str | None:
        path = self._path(attempt)
        return path.read_text(encoding="utf-8") if path.exists() else None

    def _path(self, attempt: int) -> Path:
        return self._folder / f"attempt-{attempt}.txt"


def transcript(messages: list[Json]) -> str:
    return "\n\n".join(line for message in messages for line in _entries(message))


def _entries(message: Json) -> Iterator[str]:
    for block in message["content"]:
        match block["type"]:
            case "text":
                yield f"=== {message['role']}\n{block['text']}"
            case "tool_use":
                yield f"=== call {block['name']}\n{json.dumps(block['input'], ensure_ascii=False)}"
            case "tool_result":
                yield f"=== {'error' if block['is_error'] else 'result'}\n{block['content']}"
