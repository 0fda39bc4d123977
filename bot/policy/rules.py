"""The packaged rules and a user's own, checked and compiled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from bot.domain.applications import AppKey
from bot.domain.values import Json, Value
from bot.policy.expressions import ExpressionError, condition
from bot.policy.policies import DEFAULTS, NamePattern, Policies, names
from bot.policy.subjects import KINDS
from bot.policy.user_files import UserFile, UserFileError, load_user_file

Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
COMMON = ("old", "new", "healthy", "resource", "application", "terms", "registries", "limit_growth")


def _kind(name: str) -> str:
    if name not in KINDS:
        raise ValueError(f"should be one of {', '.join(KINDS)}")
    return name


class RuleText(Value):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
    reason: Sentence
    each: Annotated[str, AfterValidator(_kind)]
    refuse: str
    restoring: Literal["allowed", "refused"] = "allowed"
    applications: tuple[NamePattern, ...] = Field(("*",), min_length=1)


class Exemption(Value):
    rule: str
    reason: Sentence
    applications: tuple[NamePattern, ...] = Field(("*",), min_length=1)


class PackagedFile(Value):
    format: Literal[1]
    terms: Json = Field(default_factory=dict)
    rules: tuple[RuleText, ...]


class RulesFile(PackagedFile):
    turn_off: tuple[Exemption, ...]
    registries: tuple[Annotated[str, AfterValidator(lambda origin: origin.rstrip("/*"))], ...]
    limit_growth: float = Field(ge=1, allow_inf_nan=False)


@dataclass(frozen=True)
class Rule:
    text: RuleText
    place: str
    own: bool
    holds: Callable[[Json], bool]
    terms: Json


def rules_for(policies: Policies, key: AppKey) -> tuple[list[Rule], Json]:
    """The rules in force, and the variables that they share. Raises UserFileError."""
    file = policies.file("rules.yaml", RulesFile)
    packaged = {rule.text.name: rule for rule in _packaged()}
    for index, exemption in enumerate(file.value.turn_off):
        if exemption.rule not in packaged:
            hint = "".join(f"; did you mean {name}?" for name in get_close_matches(exemption.rule, packaged, 1))
            cause = f"no default rule is called {exemption.rule}{hint}"
            raise UserFileError(cause, file.path, file.line("turn_off", index, "rule"))
    taken = set(packaged)
    for index, text in enumerate(file.value.rules):
        if text.name in taken:
            cause = f"there is already a rule called {text.name}"
            raise UserFileError(cause, file.path, file.line("rules", index, "name"))
        taken.add(text.name)
    off = {exemption.rule for exemption in file.value.turn_off if names(exemption.applications, key)}
    rules = [*_compiled(file, own=True), *(rule for name, rule in packaged.items() if name not in off)]
    shared = {"application": key.name, "registries": [*file.value.registries], "limit_growth": file.value.limit_growth}
    return [rule for rule in rules if names(rule.text.applications, key)], shared


@cache
def _packaged() -> list[Rule]:
    paths = sorted((DEFAULTS / "defaults").glob("*.yaml"))
    files = (load_user_file(f"policies/defaults/{path.name}", path.read_bytes(), PackagedFile) for path in paths)
    return [rule for file in files for rule in _compiled(file, own=False)]


def _compiled(file: UserFile[PackagedFile] | UserFile[RulesFile], *, own: bool) -> Iterator[Rule]:
    for index, text in enumerate(file.value.rules):
        line = file.line("rules", index, "refuse")
        variables = (*COMMON, *KINDS[text.each].facts)
        try:
            holds = condition(text.refuse, variables)
        except ExpressionError as error:
            hint = f"; a rule for each {text.each} has {', '.join(variables)}" if "undeclared" in str(error) else ""
            raise UserFileError(f"{text.name}: {error}{hint}", file.path, line) from error
        yield Rule(text, f"{file.path}:{line}", own, holds, file.value.terms)
