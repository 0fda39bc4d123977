"""CEL, as Kubernetes' own admission policies use it, with a few functions for manifests."""

import re
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from posixpath import basename
from threading import Lock
from typing import Any

from bot.domain.values import Json
from bot.manifests.quantities import quantity

_STATEMENTS = re.compile(r"[;\n(){}]|&&|\|\|?|(?<![<>])&")
_PRELUDE = re.compile(
    r"""(?:[\s"'!]+|(?:\S*/)?(?:(?:ba|da|a|z)?sh|env|busybox|tini|dumb-init)(?:\s+-\S+)*(?=\s|$)"""
    r"""|(?:while|until|do|done|if|then|elif|else|fi|exec|nohup|timeout\s+\d\S*)(?=[\s"']|$)|\w+=\S*|#.*)*+"""
)
_EVALUATING = Lock()  # The library does not say that it may be shared between threads.


class ExpressionError(Exception):
    pass


def programs(command: str) -> list[str]:
    """What a command line or a shell script runs, without the shell around it."""
    statements = (_PRELUDE.sub("", statement, count=1).split() for statement in _STATEMENTS.split(command))
    return [basename(words[0].strip("\"'")) for words in statements if words]


def similar(one: str, other: str) -> bool:
    return SequenceMatcher(None, one[:253], other[:253]).ratio() >= 0.75


def condition(expression: str, variables: Iterable[str]) -> Callable[[Json], bool]:
    """Compiling it and calling it both raise ExpressionError."""
    try:
        with _EVALUATING:
            program = _environment(tuple(variables)).compile(expression)
    except RuntimeError as error:
        raise ExpressionError(_cause(error)) from error
    if program.return_type().name() not in ("BOOL", "DYN"):
        raise ExpressionError("it should be true or false")

    def holds(values: Json) -> bool:
        try:
            with _EVALUATING:
                result = program.eval(data=values)
                value = result.value()
        except RuntimeError as error:
            raise ExpressionError(_cause(error)) from error
        if not isinstance(value, bool):
            raise ExpressionError(_cause(value) if result.type().name() == "ERROR" else "it should be true or false")
        return value

    return holds


@lru_cache(maxsize=64)
def _environment(variables: tuple[str, ...]) -> Any:
    from cel_expr_python import cel  # type: ignore[import-untyped]
    from cel_expr_python.ext import ext_optional, ext_strings  # type: ignore[import-untyped]

    def declared(name: str, function: Callable[..., Any], result: Any, *parameters: Any) -> Any:
        return cel.FunctionDecl(name, [cel.Overload(name, result, list(parameters), impl=function)])

    text, number = cel.Type.STRING, cel.Type.DOUBLE
    quantities = [
        cel.Overload(f"quantity_{t.name()}", number, [t], impl=quantity) for t in (text, number, cel.Type.INT)
    ]
    return cel.NewEnv(
        variables=dict.fromkeys(variables, cel.Type.DYN),
        extensions=[ext_optional.ExtOptional(), ext_strings.ExtStrings()],
        functions=[
            cel.FunctionDecl("quantity", quantities),
            declared("programs", programs, cel.Type.List(text), text),
            declared("similar", similar, cel.Type.BOOL, text, text),
            declared("count", lambda whole, pattern: len(re.findall(pattern, whole)), cel.Type.INT, text, text),
        ],
    )


def _cause(error: object) -> str:
    first = str(error).partition("\n")[0]
    return re.sub(r"^[A-Z_]+: (ERROR: <input>:\d+:\d+: )?| \(in container ''\)| expecting .*", "", first)
