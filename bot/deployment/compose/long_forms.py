"""Gives each setting of a service one form: keyed where Compose merges by key, and a tuple where it replaces."""

import re
import shlex
from collections.abc import Callable
from typing import Any

from bot.deployment.compose.documents import Override, Text, mistake
from bot.deployment.folder import beside
from bot.domain.values import Json

MOST_PORTS_IN_A_RANGE = 100
_PORT = re.compile(r"(?:(?P<host>.*):)?(?P<first>\d+)(?:-(?P<last>\d+))?(?:/(?P<protocol>tcp|udp|sctp))?", re.I | re.A)


def long_form(name: str, service: Any, base: str) -> Json:
    """`base` is the folder from which its paths start."""
    if not isinstance(service, dict):
        raise mistake(f"the service {name} needs settings, such as `image`", name)
    forms: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(("environment", "labels", "extra_hosts"), _pairs),
        **dict.fromkeys(("depends_on", "networks"), _named),
        **dict.fromkeys(("command", "entrypoint"), _words),
        **dict.fromkeys(("secrets", "configs"), _grants),
        **dict.fromkeys(("ports", "expose"), _ports),
        **dict.fromkeys(("profiles", "links", "tmpfs", "cap_add", "cap_drop", "group_add"), _texts),
        **dict.fromkeys(("image", "user", "hostname", "container_name", "working_dir", "network_mode"), _text),
        "deploy": dict,
        "healthcheck": _healthcheck,
        "build": lambda value: _build(value, base),
        "volumes": lambda value: {
            mount["target"]: Override(mount) for mount in (_mount(v, base) for v in _list(value))
        },
        "env_file": lambda value: [_env_file(each, base) for each in _list(value)],
    }
    result = {}
    for key, value in service.items():
        written = value.value if isinstance(value, Override) else value
        try:
            converted = forms[key](written) if key in forms and written is not None else written
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise mistake(f"{name}: `{key}` is not written in a form that Compose knows", key) from error
        result[key] = Override(converted) if isinstance(value, Override) else converted
    return result


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [_text(value)]


def _texts(value: Any) -> list[str]:
    return list(map(_text, _list(value)))


def _pairs(value: Any) -> Json:
    if isinstance(value, dict):
        return {k: item if item is None or isinstance(item, Override) else _text(item) for k, item in value.items()}
    return {key: item if sign else None for key, sign, item in (each.partition("=") for each in _texts(value))}


def _named(value: Any) -> Json:
    entries = value if isinstance(value, dict) else dict.fromkeys(_texts(value))
    return {name: each if isinstance(each, Override) else dict(each or {}) for name, each in entries.items()}


def _words(value: Any) -> tuple[str, ...]:
    if isinstance(value, str) and "\N{NO-BREAK SPACE}" in value:
        raise mistake("a no-break space does not part words; type a space, or write the command as a list", value)
    return tuple(shlex.split(value) if isinstance(value, str) else _texts(value))


def _grants(value: Any) -> Json:
    grants = ({"source": each} if isinstance(each, str) else each for each in _list(value))
    return {
        _text(grant.get("target") or grant["source"]): grant | {"source": _text(grant["source"])} for grant in grants
    }


def _ports(value: Any) -> Json:
    """By `80/TCP`. Of the host's side, all that matters is whether others could reach it."""
    ports: Json = {}
    for each in _list(value):
        if isinstance(each, dict):
            each = Text.at(f"{each.get('host_ip', '')}::{each['target']}/{each.get('protocol', 'tcp')}", *_place(each))
        port = _PORT.fullmatch(each.strip())
        numbers = range(int(port["first"]), int(port["last"] or port["first"]) + 1) if port else range(0)
        if not (port and 0 < len(numbers) <= MOST_PORTS_IN_A_RANGE and numbers[0] > 0 and numbers[-1] < 2**16):
            raise mistake(f"expected a port, or up to {MOST_PORTS_IN_A_RANGE} in a range, such as 8080:80", each)
        is_public = not (port["host"] or "").startswith(("127.", "[::1]", "localhost"))
        ports |= {f"{number}/{(port['protocol'] or 'tcp').upper()}": {"public": is_public} for number in numbers}
    return ports


def _place(mapping: Json) -> tuple[str, int]:
    key: Any = next(iter(mapping))
    return key.file, key.line


def _healthcheck(value: Json) -> Json:
    test = value.get("test")
    test = test.value if isinstance(test, Override) else test
    return value | ({"test": ("CMD-SHELL", test) if isinstance(test, str) else tuple(_texts(test))} if test else {})


def _build(value: Any, base: str) -> Json:
    build = {"context": value} if isinstance(value, str) else dict(value)
    return build | ({"context": beside(base, build["context"])} if "context" in build else {"base": base})


def _mount(value: Any, base: str) -> Json:
    if isinstance(value, str):
        parts = re.split(r"(?<!^[A-Za-z]):|:(?![\\/])|(?<=^[a-z]):", value)
        source, target, options = ("", *parts, "") if len(parts) == 1 else (*parts, "")[:3]
        kind = "bind" if re.search(r"^[.~]|[/\\]", source) else "volume"
        value = {"type": kind, "source": source, "target": target, "read_only": str("ro" in options.split(","))}
    source, kind = _text(value.get("source") or ""), value.get("type", "volume")
    source = beside(base, source) if kind == "bind" else source
    return {**value, "type": kind, "source": source, "target": beside("/", value["target"])}


def _env_file(value: Any, base: str) -> str:
    return beside(base, value if isinstance(value, str) else value["path"])
