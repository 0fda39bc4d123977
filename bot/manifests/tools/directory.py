"""A folder of plain manifests."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from bot.domain.errors import RenderError, UnsupportedSourceError
from bot.domain.values import Json
from bot.manifests.tools.documents import manifests_in
from bot.manifests.tools.memo import Memo
from bot.manifests.tools.target import Target
from bot.manifests.yaml import MAX_SIZE, load_all

MAX_GLOB_ALTERNATIVES = 1000

_EXTENSIONS = (".yaml", ".yml", ".json", ".jsonnet")
_SKIP_MARKER = b"+argocd:skip-file-rendering"
_MANIFEST_SIGNS = (b"apiVersion:", b"kind:", b"metadata:")
_INNERMOST_BRACES = re.compile(r"\{([^{}]*)\}")


def render_directory(target: Target, memo: Memo) -> list[Json]:
    manifests: list[Json] = []
    size = 0
    for path in _selected_files(target):
        file, content = target.checkout.name(path), target.checkout.read(path)
        if _SKIP_MARKER in content:
            continue
        if path.suffix == ".jsonnet":
            raise UnsupportedSourceError(f"{file}: only Argo CD can render Jsonnet")
        size += len(content)
        if size > MAX_SIZE:
            raise RenderError(f"the manifests exceed the limit of {MAX_SIZE // 2**20} MiB together", file)
        parse = _json_file if path.suffix == ".json" else _yaml_file
        manifests += json.loads(memo.get([path.suffix.encode(), content], partial(parse, content, file)))
    return manifests


def _selected_files(target: Target) -> Iterator[Path]:
    options = target.options
    include, exclude = _globs(options.get("include") or "*"), _globs(options.get("exclude") or "")
    for path in sorted(target.folder.rglob("*") if options.get("recurse") else target.folder.iterdir()):
        relative = path.relative_to(target.folder).as_posix()
        if (
            (path.name.endswith(_EXTENSIONS) or options.get("disableExtensionFilter"))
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


def _yaml_file(content: bytes, file: str) -> bytes:
    manifests: list[Json] = []
    try:
        for manifest in manifests_in(load_all(content, file), file):
            manifests.append(manifest)
    except RenderError:
        # Argo CD passes over YAML that it cannot read, unless it seems to be meant as a manifest.
        if manifests or all(sign in content for sign in _MANIFEST_SIGNS):
            raise
    return json.dumps(manifests).encode()


def _json_file(content: bytes, file: str) -> bytes:
    try:
        text = json.dumps(json.loads(content), ensure_ascii=False)
    except json.JSONDecodeError as error:
        raise RenderError(error.msg, file, error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise RenderError(str(error), file) from error
    # Read once more as YAML, for the same limits and the same numbers.
    return json.dumps(list(manifests_in(load_all(text.encode(errors="replace"), file), file))).encode()
