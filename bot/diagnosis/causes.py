"""Which changes brought a finding about, told by taking them back and looking again."""

from bisect import bisect_left
from collections.abc import Sequence

from bot.diagnosis.topology import findings
from bot.domain.findings import Finding
from bot.domain.resources import FieldChange, Rendering
from bot.manifests.fields import applied
from bot.manifests.generated import with_hashes


def causes(finding: Finding, broken: Rendering, changes: Sequence[FieldChange]) -> list[FieldChange]:
    """A smallest set of them whose undoing clears it; none if it is older than they are.

    Bisection makes this a few looks for each cause, however many changes there are.
    """

    def clears(undone: Sequence[FieldChange]) -> bool:
        rendering = with_hashes(applied(broken, [change.reversed for change in undone]), like=broken)
        return all(other.fingerprint != finding.fingerprint for other in findings(rendering))

    # Where either end would do, the reference itself is the likelier slip.
    remaining = sorted(changes, key=lambda c: (c.resource != finding.resource, c.path != finding.path))
    needed: list[FieldChange] = []
    if not clears(remaining):
        return []
    while not clears(needed):
        last = bisect_left(range(len(remaining)), True, key=lambda index: clears(needed + remaining[: index + 1]))
        needed.append(remaining[last])
        del remaining[last:]
    return needed
