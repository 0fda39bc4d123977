"""An Application's Helm values, as arguments in rising order of precedence."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bot.domain.errors import RenderError, UnsupportedSourceError
from bot.manifests.tools.chart import Chart
from bot.manifests.tools.checkout import Checkout
from bot.manifests.tools.target import Target
from bot.manifests.yaml import dump

_GLOB = re.compile(r"[*?\[]")
_SCHEMA_LINKS = ("$ref", "$dynamicRef", "$recursiveRef", "$schema")
_BUILT_IN_LINK = re.compile(r"#|https?://json-schema\.org/")


class Input(NamedTuple):
    """A file to hand to Helm. Its argument is `option` followed by wherever it is put."""

    option: str
    origin: str
    content: bytes


def inputs(target: Target, chart: Chart) -> Iterator[Input]:
    options = target.options
    yield from _value_files(target, chart)
    if options.get("valuesObject") is not None:
        yield Input("--values=", "helm.valuesObject", dump(options["valuesObject"]).encode())
    elif options.get("values"):
        yield Input("--values=", "helm.values", options["values"].encode())
    for parameter in options.get("fileParameters", []):
        name, path = parameter["name"], parameter["path"]
        if "=" in name:
            # Helm would take what follows for a path of its own.
            raise RenderError(f"{name} is not a name for a file parameter")
        for origin, content in _matches(target, chart, path, optional=False).items():
            yield Input(f"--set-file={name}=", origin, content)


def parameters(target: Target) -> Iterator[str]:
    for parameter in target.options.get("parameters", []):
        value = target.expand(parameter.get("value") or "")
        if not (value.startswith("{") and value.endswith("}")):
            value = re.sub(r"(?<!\\),", r"\\,", value)
        yield f"--set{'-string' if parameter.get('forceString') else ''}={parameter['name']}={value}"


def schema_reaches_out(chart: Chart) -> bool:
    """To validate values, Helm would load whatever a schema refers to, from the disk or the network."""
    fields: list[tuple[str, Any]] = []
    for path, content in chart.files.items():
        if path.endswith("values.schema.json") and content:
            try:
                json.loads(content, object_pairs_hook=fields.extend)
            except (ValueError, RecursionError) as error:
                raise RenderError(f"not valid JSON: {error}", chart.origin_of(path)) from error
    return any(
        key in _SCHEMA_LINKS and isinstance(link, str) and not _BUILT_IN_LINK.match(link) for key, link in fields
    )


def _value_files(target: Target, chart: Chart) -> Iterator[Input]:
    """Each file counts once, and one that is listed by name keeps that place whatever a glob matches."""
    optional = bool(target.options.get("ignoreMissingValueFiles"))
    entries = [
        (entry, _matches(target, chart, entry, optional=optional)) for entry in target.options.get("valueFiles", [])
    ]
    named = {file for entry, files in entries if not _GLOB.search(entry) for file in files.items()}
    ordered = (
        file for entry, files in entries for file in files.items() if not (_GLOB.search(entry) and file in named)
    )
    return (Input("--values=", *file) for file in dict.fromkeys(ordered))


def _matches(target: Target, chart: Chart, entry: str, *, optional: bool) -> dict[str, bytes]:
    reference, _, rest = entry.partition("/")
    path = target.expand(entry)
    if checkout := target.references.get(reference):
        path = target.expand(rest)
        files = _read(checkout, checkout.root, path)
    elif "://" in path:
        raise UnsupportedSourceError(f"SDO does not fetch the remote value file {path}")
    elif target.source.chart:
        pattern = Path("/", path)
        files = {
            chart.origin_of(n): text for n, text in sorted(chart.files.items()) if Path("/", n).match(str(pattern))
        }
    else:
        files = _read(target.checkout, target.folder, path)
    if not files and not optional:
        raise RenderError(f"the value file {entry} does not exist")
    return files


def _read(checkout: Checkout, folder: Path, path: str) -> dict[str, bytes]:
    """An absolute path starts at the repository's root."""
    place = checkout.locate(checkout.root / path.lstrip("/") if path.startswith("/") else folder / path)
    # pathlib refuses `**` inside a name, where Argo CD takes it for `*`.
    pattern = re.sub(r"(?<=[^/])\*\*+|\*\*+(?=[^/])", "*", checkout.name(place))
    found = sorted(checkout.root.glob(pattern)) if _GLOB.search(pattern) else [place]
    return {checkout.name(file): checkout.read(file) for file in found if checkout.locate(file).is_file()}
