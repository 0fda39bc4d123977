"""Every name with a value, wherever it is written: one rule then covers variables, flags, files and URLs."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from bot.diagnosis.topology.fields import Field
from bot.domain.errors import RenderError
from bot.manifests.paths import is_index, leaves
from bot.manifests.yaml import load_all
from bot.policy.subjects.scene import Owner, Pod, Scene, Subject, container_in

Pair = tuple[str, str]
FROM_SECRET, FROM_ELSEWHERE = "<secret>", "<reference>"
LONGEST_NAME = 200

_VALUE = r"""(?:"[^"\n]*"|'[^'\n]*'|[^\s&;,"']*)"""
_INLINE = re.compile(
    rf"""(?<![\w.-])(?:(?:-D|--?)?(?P<name>[A-Za-z][\w.-]*+)=(?P<value>{_VALUE})"""
    rf"""|--?(?P<flag>[A-Za-z][\w.-]*+)(?:[ \t]+(?!-)(?P<operand>{_VALUE}))?)"""
)
_LINE = re.compile(r"""\s*(?:export\s+)?["'<]?([A-Za-z][\w.-]*+)["']?\s*+[=:>]?\s*+(.*)""")
_SECTION = re.compile(r"\s*\[+([^][]+)]+\s*")
_INHERITED = ("runAsUser", "runAsGroup", "runAsNonRoot", "seccompProfile", "appArmorProfile", "seLinuxOptions")
_NOT_SETTINGS = {"env", "envFrom", "args", "command", "securityContext", "status", "stringData"}


def settings(scene: Scene) -> Iterator[Subject]:
    seen: Counter[object] = Counter()
    for owner, source, place, (name, value) in _all(scene):
        words = "_".join(re.findall(r"[a-z\d]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[-LONGEST_NAME:]).lower()))
        key = owner, source, place, words
        seen[key] += 1
        where = f"{source} `{name[-LONGEST_NAME:]}`" + (f" in `{place}`" if place else "")
        text = value.strip().strip("\"'").lower()
        yield Subject(owner, where, text, {"name": words, "source": source}, key=(key, seen[key]))


def _all(scene: Scene) -> Iterator[tuple[Owner, str, str, Pair]]:
    for owner, pod, container in scene.containers:
        for name, value in _variables(scene, container).items():
            yield from ((owner, "variable", *found) for found in _within(name, value))
        for pair in _inline(" ".join(container.texts("command") + container.texts("args"))):
            yield owner, "argument", "", pair
        yield from ((owner, "securityContext", "", pair) for pair in _security(pod, container))
    for root in (root for root in scene.changed if root.resource.kind != "CustomResourceDefinition"):
        for path, value in leaves(root.value):
            in_data = root.resource.kind in ("ConfigMap", "Secret") and path[0] == "data"
            owner = root.resource, container_in(path)
            if path[-2:-1] in (("annotations",), ("labels",)) or (in_data and root.resource.kind == "ConfigMap"):
                source = "config" if in_data else path[-2].removesuffix("s")
                yield from ((owner, source, *found) for found in _within(path[-1], _text(value)))
            elif not in_data and path[0] != "metadata" and _NOT_SETTINGS.isdisjoint(path):
                yield owner, "field", "", (_dotted(path), _text(value))


def _variables(scene: Scene, container: Field) -> dict[str, str]:
    """As the process sees them: a variable that shadows a ConfigMap's key changes that setting."""

    def data(reference: Field) -> dict[str, str]:
        found = scene.named("ConfigMap", container.resource.namespace, reference.text("name"))
        return found.labels("data") if found else {}

    values = {
        source.text("prefix") + key: value
        for source in container.each("envFrom")
        for key, value in data(source.at("configMapRef")).items()
    }
    for variable in container.each("env"):
        reference = variable.at("valueFrom", "configMapKeyRef")
        elsewhere = FROM_SECRET if variable.entries("valueFrom", "secretKeyRef") else FROM_ELSEWHERE
        values[variable.text("name")] = (
            data(reference).get(reference.text("key"), elsewhere)
            if variable.entries("valueFrom")
            else variable.text("value")
        )
    return values


def _security(pod: Pod, container: Field) -> Iterator[Pair]:
    """With what the container inherits, so that moving a setting between it and its pod changes nothing."""
    inherited = {key: value for key, value in pod.spec.entries("securityContext").items() if key in _INHERITED}
    for key, setting in (inherited | container.entries("securityContext")).items():
        if key == "capabilities":
            yield from ((f"{key}.{how}.{name}", "true") for how in ("add", "drop") for name in setting.texts(how))
        else:
            yield from ((_dotted(path), _text(value)) for path, value in leaves(setting.value, (key,)))


def _within(name: str, value: str) -> Iterator[tuple[str, Pair]]:
    """The setting itself, unless it is a file, and the settings inside its value."""
    if "\n" not in value.strip():
        yield "", (name, value)
    is_file = "\n" in value or value.startswith("{") or name.endswith(("snippet", ".conf", ".yaml", ".yml"))
    for inner, text in _in_file(value) if is_file else ():
        yield name, (inner, text)
        yield from ((name, pair) for pair in _inline(text))
    yield from ((name, pair) for pair in (() if is_file else _inline(value)))


def _in_file(text: str) -> Iterator[Pair]:
    with suppress(RenderError):
        documents = load_all(text, "")
        if documents and all(isinstance(document, dict) for document in documents):
            yield from ((_dotted(path), _text(value)) for path, value in leaves(documents))
            return
    section = ""
    for line in re.sub(r"(?m)(^[ \t]*(;|//)|(^|\s)#).*", "", text).splitlines():
        if heading := _SECTION.fullmatch(line):
            section = f"{heading[1]}."
            continue
        for statement in re.split(r";(?:\s|$)|(?<!\$)[{]\s|\s[}]", line):
            if match := _LINE.match(statement):
                yield section + match[1], match[2].partition("</")[0].rstrip(" ,") or "true"


def _inline(text: str) -> Iterator[Pair]:
    """`--flag`, `--flag value`, `-Dname=value`, and `name=value` in a URL, a script or a connection string."""
    for match in _INLINE.finditer(text):
        name, value = (match["name"], match["value"]) if match["name"] else (match["flag"], match["operand"] or "true")
        yield name, value
        yield from ((inner["name"], inner["value"]) for inner in _INLINE.finditer(value) if inner["name"])
    yield from (("url", url) for url in re.findall(r"(?<!\S)[\"']?([a-z+]{2,20}://\S+)", text) if url != text)


def _dotted(path: tuple[str, ...]) -> str:
    return ".".join(step.strip("[]") for step in path if not is_index(step))


def _text(value: Any) -> str:
    return "" if value in (None, {}, []) else str(value)
