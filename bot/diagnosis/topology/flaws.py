"""What a rule sees in the files, and how the cluster's answer turns it into a finding."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.live import Live
from bot.domain.findings import Finding
from bot.domain.resources import FieldChange

MOST_LISTED = 6


class Flaw(NamedTuple):
    rule: str
    field: Field
    message: str
    is_proven: bool = False
    """Whether the files alone make it an error."""
    fix: FieldChange | None = None
    is_met: Callable[[Live], bool | None] | None = None
    """Whether the cluster has what the files lack."""
    is_needed: bool = True
    """Whether it is an error if the cluster lacks it too."""
    is_only_asked: bool = False
    """Whether the files give no cause for doubt, so that only the cluster's no makes it a finding."""
    excerpt: str = ""
    """What to look for, in a field of many lines."""

    def finding(self, live: Live | None = None) -> Finding | None:
        is_met = self.is_met(live) if live and self.is_met else None
        if is_met or (is_met is None and self.is_only_asked):
            return None
        is_confirmed = self.is_needed and is_met is False
        return Finding(
            rule=self.rule,
            severity="error" if self.is_proven or is_confirmed else "warning",
            resource=self.field.resource,
            path=self.field.path,
            message=self.message,
            fix=self.fix,
        )


def listed(choices: Iterable[object]) -> str:
    first = [str(choice) for choice in islice(choices, MOST_LISTED + 1)]
    return ", ".join(first[:MOST_LISTED] + ["…"] * (len(first) > MOST_LISTED)) or "none"


def suggesting(meant: object) -> str:
    return f"; did you mean {meant}?" if meant else ""
