"""The changes of a fix that the evidence does not account for. Only an agent or a person can say if they are right."""

from collections.abc import Iterable

from bot.diagnosis.case import Case
from bot.diagnosis.plans import plan
from bot.domain.resources import FieldChange

_CONTAINERS = {"containers", "initContainers"}


def strays(case: Case, fix: Iterable[FieldChange]) -> list[FieldChange]:
    """Those that alter what was changed on purpose, run another program, or set a variable that no error names."""
    plans = [plan(case, mend=mend) for mend in (False, True)]
    at_fault = [undo.change for each in plans for undo in each.undos] + [mend.fix for mend in plans[1].mends]
    wanted = case.comparison.changes if case.comparison and at_fault else []
    complaints = "\n".join([*(s.message for s in case.symptoms), *(log.text for log in case.evidence.logs)])

    def is_stray(change: FieldChange) -> bool:
        path = change.path
        runs_another_program = {"command", "args"} & set(path) or _CONTAINERS & set(path[-2:])
        variable = path[path.index("env") + 1].strip("[]") if "env" in path[:-1] else None
        return bool(runs_another_program or (variable and variable not in complaints) or _touches(change, wanted))

    return [change for change in fix if not _touches(change, at_fault) and is_stray(change)]


def _touches(change: FieldChange, others: Iterable[FieldChange]) -> bool:
    own = _setting(change)
    return any(
        other.resource == change.resource and own[: len(p := _setting(other))] == p[: len(own)] for other in others
    )


def _setting(change: FieldChange) -> tuple[str, ...]:
    """A variable is one setting, whether it has a `value` or a `valueFrom`."""
    path = change.path
    return path[: path.index("env") + 2] if "env" in path else path
