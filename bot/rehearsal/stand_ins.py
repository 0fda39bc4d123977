"""Secrets for a rehearsal: the keys that are known to exist, with values that open nothing."""

import hmac
from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bot.diagnosis.topology import Topology
from bot.diagnosis.topology.fields import Field
from bot.domain.resources import Rendering
from bot.domain.values import Json


class Keys(NamedTuple):
    """Of one Secret."""

    secret: str
    values: Mapping[str, str | None]
    """None for a random one."""
    complete: bool = False
    """Whether it surely has no other key."""


def declared_by(root: Field) -> Keys | None:
    """The Secret that this resource is, or has a controller make."""
    name, spec = root.text("metadata", "name"), root.at("spec")
    match root.resource[:2]:
        case ("", "Secret"):
            # An empty value is no secret, and often switches something off.
            entries = root.entries("data") | root.entries("stringData")
            values = {key: None if field.text() else "" for key, field in entries.items()}
            return Keys(name, values, complete=bool(values))
        case ("bitnami.com", "SealedSecret"):
            keys = [*spec.entries("encryptedData"), *spec.entries("template", "data")]
            return Keys(name, dict.fromkeys(keys), complete=True)
        case ("cert-manager.io", "Certificate"):
            return Keys(spec.text("secretName"), dict.fromkeys(("tls.crt", "tls.key")))
        case ("external-secrets.io", "ExternalSecret"):
            return _of_external_secret(name, spec)
    return None


def _of_external_secret(name: str, spec: Field) -> Keys:
    target, template = spec.at("target"), spec.at("target", "template")
    keys, is_open = list(template.entries("data")), bool(template.each("templateFrom"))
    if not (keys or is_open) or template.text("mergePolicy") == "Merge":
        keys += (each.text("secretKey") for each in spec.each("data"))
        is_open = is_open or bool(spec.each("dataFrom"))
    is_open = is_open or target.text("creationPolicy") == "Merge"
    return Keys(target.text("name") or name, dict.fromkeys(keys), complete=not is_open)


def used_by(renderings: Iterable[Rendering], namespace: str) -> dict[str, set[str]]:
    """The Secrets and keys without which these workloads could not have started."""
    used: dict[str, set[str]] = {}
    for name in (name for rendering in renderings for name in Topology(rendering).names):
        if name.wanted[1:3] == ("Secret", namespace) and not name.optional:
            used.setdefault(name.wanted.name, set()).update(key.text() for key in name.keys if key.path[-1] == "key")
    return used


def stand_in(keys: Keys, identity: str, seed: bytes) -> Json:
    """`identity` is its name without Kustomize's hash, so that a password outlasts the upgrade."""

    def value(key: str, given: str | None) -> str:
        random = hmac.digest(seed, f"{identity}/{key}".encode(), "sha256")[:16].hex()
        return b64encode((random if given is None else given).encode()).decode()

    data = {key: value(key, given) for key, given in keys.values.items()}
    # Always Opaque: for one of the other types, Kubernetes would fill in a real token.
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": keys.secret}, "type": "Opaque", "data": data}
