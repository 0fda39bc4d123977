"""A source's tool blocks, after the `.argocd-source*.yaml` files in its folder have had their say."""

from pathlib import Path
from typing import Any

import jsonschema_rs

from bot.domain.errors import RenderError
from bot.domain.values import Json
from bot.manifests.tools.checkout import Checkout
from bot.manifests.yaml import load_all


def _record(**fields: Json) -> Json:
    return {"type": ["object", "null"], "properties": fields}


def _list(item: Json, *required: str) -> Json:
    return {"type": ["array", "null"], "items": item | {"not": {"type": "null"}, "required": list(required)}}


_TEXT: Json = {"type": ["string", "null"]}
_TEXTS_BY_KEY = _record() | {"additionalProperties": _TEXT}
# The cluster has validated the Application's own blocks. Nothing has validated a file.
_OVERRIDES = _record(
    directory=_record(include=_TEXT, exclude=_TEXT),
    helm=_record(
        **dict.fromkeys(("releaseName", "namespace", "kubeVersion", "values"), _TEXT),
        valuesObject=_record(),
        valueFiles=_list(_TEXT),
        apiVersions=_list(_TEXT),
        parameters=_list(_record(name=_TEXT, value=_TEXT), "name"),
        fileParameters=_list(_record(name={"type": "string"}, path={"type": "string"}), "name", "path"),
    ),
    kustomize=_record(
        **dict.fromkeys(("namePrefix", "nameSuffix", "namespace"), _TEXT),
        images=_list(_TEXT),
        components=_list(_TEXT),
        patches=_list(_record()),
        replicas=_list(_record(name=_TEXT), "name", "count"),
        commonLabels=_TEXTS_BY_KEY,
        commonAnnotations=_TEXTS_BY_KEY,
    ),
)


def overridden(blocks: Json, checkout: Checkout, folder: Path, instance_name: str) -> Json:
    for path in (folder / ".argocd-source.yaml", folder / f".argocd-source-{instance_name}.yaml"):
        if not checkout.locate(path).is_file():
            continue
        file = checkout.name(path)
        for patch in load_all(checkout.read(path), file)[:1]:
            refuse_malformed(patch, file)
            blocks = _merge_patched(blocks, patch)
    return blocks


def refuse_malformed(blocks: Any, file: str) -> None:
    if error := next(jsonschema_rs.iter_errors(_OVERRIDES, blocks), None):
        raise RenderError(f"{'.'.join(map(str, error.instance_path))}: {error.message}", file)


def _merge_patched(value: Any, patch: Any) -> Any:
    """RFC 7386: mappings merge, null deletes, and anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(value) if isinstance(value, dict) else {}
    for key, item in patch.items():
        if item is None:
            merged.pop(key, None)
        else:
            merged[key] = _merge_patched(merged.get(key), item)
    return merged
