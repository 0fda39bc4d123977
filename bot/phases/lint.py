"""Reads kb/ and policies/ of a checkout as SDO would read them once merged, and reports all that it would refuse."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from posixpath import basename
from typing import Literal, NamedTuple

from bot.domain.applications import AppKey
from bot.domain.errors import PermanentError
from bot.knowledge import sections
from bot.knowledge.architecture.page import Page
from bot.knowledge.checks import read_checks
from bot.knowledge.outbox import keep_from_argocd
from bot.knowledge.postmortems import Postmortem, is_postmortem
from bot.policy.policies import DEFAULTS, Policies
from bot.policy.rules import rules_for
from bot.policy.trials import is_trial, read_terms
from bot.reflection import lessons
from bot.rehearsal import wishes

_APPLICATIONS_OWN = re.compile(r"kb/apps/[^/]+/([^/]+)")


class Problem(NamedTuple):
    severity: Literal["error", "warning"]
    file: str
    line: int | None
    message: str


def lint(files: Mapping[str, bytes]) -> list[Problem]:
    """`files` are by their paths from the top of the repository."""
    problems = []
    for path, content in sorted(files.items()):
        try:
            problems += [Problem("warning", path, None, doubt) for doubt in _read(path, files)]
            keep_from_argocd(path, content)
        except PermanentError as error:
            place = re.match(r"(?s)(?:kb|policies)/.*?\.\w+(?::(\d+))?:? (.*)", str(error))
            line, message = place.groups() if place else (None, str(error))
            problems.append(Problem("error", path, int(line) if line else None, message))
    return problems


def _read(path: str, files: Mapping[str, bytes]) -> Iterator[str]:
    """Raises for what SDO would refuse, and yields what it would pass over in silence."""
    own = _APPLICATIONS_OWN.fullmatch(path)
    if re.fullmatch(r"policies/[^/]+\.ya?ml", path):
        yield from _policy(path, files)
    elif is_trial(path):
        read_terms(files[path], path)
    elif path == lessons.PATH:
        lessons.Lessons.parse(files[path])
    elif is_postmortem(path):
        remembered = Postmortem.parse(files[path], path).facts.remembers
        yield from (f"it remembers {other}, which does not exist" for other in remembered if other not in files)
    elif own and own[1] in ("checks.yaml", "checks.yml"):
        read_checks(files[path], path)
    elif own and own[1] == "architecture.md":
        Page.parse(files[path], path)
    elif path.startswith("kb/") and path.endswith(".md"):
        sections.check(files[path].decode(errors="replace"), path)
    elif path.startswith("kb/") and basename(path).startswith("check") and path.endswith((".yaml", ".yml")):
        yield "SDO reads checks only from kb/apps/APP/checks.yaml"


def _policy(path: str, files: Mapping[str, bytes]) -> Iterator[str]:
    """Alone, so that a mistake in one file does not hide another's."""
    stem = path.rpartition(".")[0]
    name = f"{basename(stem)}.yaml"
    policies = Policies(lambda other: files.get(other) if other.rpartition(".")[0] == stem else None)
    further: dict[str, Callable[[], object]] = {
        "rules.yaml": partial(rules_for, policies, AppKey("", "")),
        wishes.FILE: partial(policies.file, wishes.FILE, wishes.RehearsalFile),
    }
    if name in further:
        further[name]()
    if not (DEFAULTS / name).is_file():
        yield f"SDO reads only {', '.join(sorted(file.name for file in DEFAULTS.glob('*.yaml')))} here"
