"""A folder of plain manifests."""

import json
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from bot.domain.errors import RenderError, UnsupportedSourceError
from bot.domain.values import Json
from bot.manifests.tools.documents import manifests_in
from bot.manifests.tools.memo import Memo
from bot.manifests.tools.target import Target
from bot.manifests.yaml import MAX_SIZE, dump_json, load_all, load_with_lines

MAX_GLOB_ALTERNATIVES = 1000
MANIFEST_EXTENSIONS = (".yaml", ".yml", ".json", ".jsonnet")

_SKIP_MARKER = b"+argocd:skip-file-rendering"
_MANIFEST_SIGNS = (b"apiVersion:", b"kind:", b"metadata:")
_INNERMOST_BRACES = re.compile(r"\{([^{}]*)\}")


def render_directory(target: Target, memo: Memo) -> list[Json]:
    contents = ((target.checkout.name(path), target.checkout.read(path)) for path in _selected_files(target))
    manifests: list[Json] = []
    for file, content in within_limit(contents):
        manifests += json.loads(memo.get([file.encode(errors="replace"), content], partial(_packed, content, file)))
    return manifests


def within_limit(contents: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    size = 0
    for file, content in contents:
        size += 0 if _SKIP_MARKER in content else len(content)
        if size > MAX_SIZE:
            raise RenderError(f"the manifests exceed the limit of {MAX_SIZE // 2**20} MiB together", file)
        yield file, content


def manifests_of(content: bytes, file: str) -> list[Json]:
    if _SKIP_MARKER in content:
        return []
    if file.endswith(".jsonnet"):
        raise UnsupportedSourceError(f"{file}: only Argo CD can render Jsonnet")
    return _json_file(content, file) if file.endswith(".json") else _yaml_file(content, file)


def _packed(content: bytes, file: str) -> bytes:
    return json.dumps(manifests_of(content, file)).encode()


def _selected_files(target: Target) -> Iterator[Path]:
    options = target.options
    include, exclude = _globs(options.get("include") or "*"), _globs(options.get("exclude") or "")
    found = target.folder.rglob("*") if options.get("recurse") else target.folder.iterdir()
    for path in sorted(found, key=lambda path: path.parts):
        relative = "/".join(path.parts[len(target.folder.parts) :])
        if (
            (path.name.endswith(MANIFEST_EXTENSIONS) or options.get("disableExtensionFilter"))
            and any(fnmatchcase(relative, glob) for glob in include)
            and not any(fnmatchcase(relative, glob) for glob in exclude)
            and target.checkout.locate(path).is_file()
        ):
            yield path


def _globs(pattern: str) -> list[str]:
    """Argo CD's patterns are fnmatch's, where `*` crosses folders, plus `{this,that}`."""
    globs, pending = [], [pattern]
    while pending:
        glob = pending.pop()
        if braces := _INNERMOST_BRACES.search(glob):
            pending += [glob[: braces.start()] + choice + glob[braces.end() :] for choice in braces[1].split(",")]
        else:
            globs.append(glob)
        if len(globs) + len(pending) > MAX_GLOB_ALTERNATIVES:
            raise RenderError(f"a pattern has more than the limit of {MAX_GLOB_ALTERNATIVES:,} alternatives")
    return globs


def _yaml_file(content: bytes, file: str) -> list[Json]:
    manifests: list[Json] = []
    try:
        loaded = load_with_lines(content, file)
        for manifest in manifests_in((document for _, document in loaded), file, [line for line, _ in loaded]):
            manifests.append(manifest)
    except RenderError:
        # Argo CD passes over YAML that it cannot read, unless it seems to be meant as a manifest.
        if manifests or all(sign in content for sign in _MANIFEST_SIGNS):
            raise
    return manifests


def _json_file(content: bytes, file: str) -> list[Json]:
    try:
        text = dump_json(json.loads(content))
    except json.JSONDecodeError as error:
        raise RenderError(error.msg, file, error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise RenderError(str(error), file) from error
    # Read once more as YAML, for the same limits and the same numbers.
    return list(manifests_in(load_all(text.encode(errors="replace"), file), file))
