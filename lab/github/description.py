"""GitHub's OpenAPI descriptions, from the npm packages that publish them, cut down to what is served."""

import hashlib
import io
import json
import os
import re
import shutil
import tarfile
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bot.domain.values import Json, dig
from lab import tools
from lab.processes import run


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    sha256: str


REST = Package("openapi", "24.0.0", "947ca03fcac48ad091aced18dae7a94ad1a75ebcdfa5d6f82dd80b3711e37c8a")
WEBHOOKS = Package("openapi-webhooks", "12.1.0", "112b87c7dcda464640248dcf5965bcd69027c65bb45c26ae78fbf3f0d1eaa740")


def load(package: Package, operation_ids: Collection[str]) -> Json:
    """`operations` by their id, and the `components` they refer to, with schemas as JSON Schema."""
    recipe = Path(__file__).read_bytes() + " ".join(sorted(operation_ids)).encode()
    cache = tools.user_cache() / "github"
    file = cache / f"{package.name}-{hashlib.sha256(recipe).hexdigest()[:12]}.json"
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(_trim(fetch(package), operation_ids)))
        draft.replace(file)
    description: Json = json.loads(file.read_bytes())
    return description


def fetch(package: Package) -> Json:
    archive = _pack(package)
    if hashlib.sha256(archive).hexdigest() != package.sha256:
        raise ValueError(f"@octokit/{package.name} {package.version} does not match its pinned checksum")
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        member = next(member for member in tar if member.name == "package/generated/api.github.com.json")
        content = tar.extractfile(member)
        assert content
        document: Json = json.load(content, object_hook=_spell_out_null)
    return document


def _pack(package: Package) -> bytes:
    node = Path(shutil.which("npm") or tools.install_node() / "npm").parent
    env = os.environ | {"PATH": f"{node}{os.pathsep}{os.environ['PATH']}"}
    with TemporaryDirectory() as folder:
        run("npm", "pack", f"@octokit/{package.name}@{package.version}", cwd=Path(folder), env=env)
        return next(Path(folder).glob("*.tgz")).read_bytes()


def _spell_out_null(node: Json) -> Json:
    """OpenAPI 3.0's `nullable` means nothing to a JSON Schema validator."""
    return {"anyOf": [node, {"type": "null"}]} if node.get("nullable") is True else node


def _trim(document: Json, operation_ids: Collection[str]) -> Json:
    def follow(node: Json) -> Any:
        return dig(document, *node["$ref"].split("/")[1:]) if "$ref" in node else node

    routes = document.get("paths") or document["webhooks"]
    operations = {
        operation["operationId"]: {"method": method.upper(), "path": path, **_schemas(operation, follow)}
        for path, methods in routes.items()
        for method, operation in methods.items()
        if dig(operation, "operationId") in operation_ids
    }
    schemas: Json = {}
    unread = [operations]
    while unread:
        for name in set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(unread.pop()))) - set(schemas):
            schemas[name] = document["components"]["schemas"][name]
            unread.append(schemas[name])
    return {"operations": operations, "components": {"schemas": schemas}}


def _schemas(operation: Json, follow: Callable[[Json], Json]) -> Json:
    def content(node: Json) -> Any:
        return dig(follow(node), "content", "application/json", "schema")

    parameters = map(follow, operation.get("parameters", []))
    return {
        "parameters": {each["name"]: each["schema"] for each in parameters if each["in"] != "header"},
        "body": content(operation.get("requestBody", {})),
        "replies": {status: content(reply) for status, reply in operation["responses"].items()},
    }
