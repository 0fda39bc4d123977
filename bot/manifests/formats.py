"""Rules for strings that the API server enforces but does not publish."""

import re
from collections.abc import Callable, Iterator

from bot.domain.values import Json, dig

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"


def _matching(pattern: str, longest: int = 1024, *, optional: bool = True) -> Callable[[str], bool]:
    """In most fields the empty string stands for no value."""
    expression = re.compile(pattern, re.ASCII)
    return lambda text: len(text) <= longest and bool(expression.fullmatch(text)) if text else optional


def _is_base64(text: str) -> bool:
    compact = re.sub(r"[\r\n]", "", text)
    return len(compact) % 4 == 0 and bool(re.fullmatch(r"[A-Za-z0-9+/]*={0,2}", compact))


FORMATS: dict[str, Callable[[str], bool]] = {
    "base64": _is_base64,
    "DNS label": _matching(_LABEL, 63),
    "DNS subdomain": _matching(rf"{_LABEL}(\.{_LABEL})*", 253),
    "label value": _matching(r"[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?", 63),
    "name for a CronJob": _matching(rf"{_LABEL}(\.{_LABEL})*", 52),
    "path segment": _matching(r"(?!\.\.?$)[^/%]+"),
    "port name": _matching(rf"(?=.*[a-z])(?!.*--){_LABEL}", 15),
    "quantity": _matching(r"\s*[-+]?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?\s*", optional=False),
}

_NAME_FORMATS = {
    **dict.fromkeys(("Namespace", "Service"), "DNS label"),
    **dict.fromkeys(("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"), "path segment"),
    **dict.fromkeys(("APIService", "CertificateSigningRequest", "ClusterTrustBundle", "IPAddress"), "path segment"),
    "CronJob": "name for a CronJob",
}


def name_problems(manifest: Json) -> Iterator[str]:
    if not dig(manifest, "metadata", "name") and not dig(manifest, "metadata", "generateName"):
        yield "metadata.name: is required"
    # A custom resource may share a built-in kind's name, but not its rules.
    group = manifest["apiVersion"].rpartition("/")[0]
    built_in = "." not in group or group.endswith(".k8s.io")
    name_format = _NAME_FORMATS.get(manifest["kind"] if built_in else "", "DNS subdomain")
    for key, rule in (("name", name_format), ("namespace", "DNS label")):
        text = dig(manifest, "metadata", key)
        if isinstance(text, str) and not FORMATS[rule](text):
            yield f'metadata.{key}: "{text}" is not a valid {rule}'
