"""Variables and commands in Kubernetes' spelling, with secrets read from the application's Secret."""

import re
from typing import Any

from bot.deployment.network import renamed_hosts
from bot.deployment.parts import Part, Whole
from bot.deployment.vault import REFERENCE
from bot.domain.values import Json


def escaped(text: str) -> str:
    """Kubernetes would take `$(X)` for a variable, and `$$` for one dollar sign."""
    return re.sub(r"\$(?=[$(\0])|(?<=\$)\$", "$$", str(text))


def with_settings(container: Json, part: Part, whole: Whole) -> Json:
    """The container with its command and variables. References to secrets in its probes are resolved too."""
    values = {n: escaped(renamed_hosts(n, whole.vault.setting(n, v), whole)) for n, v in part.environment.items()}
    direct = {name: match[1] for name, value in values.items() if (match := REFERENCE.fullmatch(value))}
    variable_of = {key: name for name, key in direct.items() if name.isidentifier()}

    def variable(reference: re.Match[str]) -> str:
        key = reference[1]
        name = variable_of.setdefault(key, f"SECRET_{key}" if key in values else key)
        direct[name] = key
        return name

    def expanding(text: str) -> str:
        return REFERENCE.sub(lambda reference: f"$({variable(reference)})", text)

    def resolved(node: Any) -> Any:
        if isinstance(node, dict):
            return {str(key): resolved(item) for key, item in node.items()}
        if isinstance(node, list):
            return list(map(resolved, node))
        return REFERENCE.sub(variable, str(node)) if isinstance(node, str) else node

    commands = {
        field: [expanding(escaped(word)) for word in _words(part, key, whole)]
        for field, key in (("command", "entrypoint"), ("args", "command"))
    }
    plain = [{"name": str(name), "value": expanding(value)} for name, value in values.items() if name not in direct]
    rest: Json = resolved(container)
    # `$(NAME)` sees only the variables above it.
    secret = [
        {"name": str(name), "valueFrom": {"secretKeyRef": {"name": whole.secret, "key": key}}}
        for name, key in direct.items()
    ]
    return {"name": rest["name"], "image": rest["image"], **commands, "env": secret + plain} | rest


def _words(part: Part, key: str, whole: Whole) -> list[str]:
    words = whole.vault.words(f"{part.name}_PASSWORD", list(part.get(key, default=())))
    return [renamed_hosts(flag, word, whole) for flag, word in zip(["", *words], words, strict=False)]
