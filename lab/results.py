"""What a sweep found, kept in a folder as it goes."""

import json
import threading
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Literal

from lab.faults import FAULTS
from lab.forms import FORMS, FormName

# Mitigated: working again, but without the change that the commit was for.
# Void: the case says nothing of SDO, because the lab failed or the fault did not break the shop.
Outcome = Literal["repaired", "mitigated", "escalated", "wrong", "missed", "void"]
FAILURES = ("wrong", "missed", "void")


@dataclass(frozen=True)
class Result:
    fault: str
    form: FormName
    outcome: Outcome
    seconds: int | None = None  # From the push to the first judged pull request, or to the issue.
    merges: int = 0
    detail: str = ""
    verdict: str = ""  # Of the last pull request that was merged.

    @property
    def summary(self) -> str:
        timed = self.outcome if self.seconds is None else f"{self.outcome} {self.seconds} s"
        return f"{timed} ✓" if self.verdict == "verified" else timed


class Results:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.server_log = folder / "sdo.log"
        self.all: list[Result] = []
        self._lock = threading.Lock()

    def add(self, result: Result, threads: str, log: str) -> None:
        case = self.folder / result.form / result.fault
        with self._lock:
            self.all.append(result)
            case.parent.mkdir(exist_ok=True)
            case.with_suffix(".md").write_text(threads)
            case.with_suffix(".log").write_text(log)
            (self.folder / "results.json").write_text(json.dumps([asdict(one) for one in self.all], indent=2) + "\n")
            (self.folder / "results.md").write_text(self.table())
            print(f"{result.fault:28}{result.form:14}{result.summary:18}{result.detail}".rstrip(), flush=True)

    def table(self) -> str:
        """In Markdown, with a row for each fault and a column for each form."""
        cells = {(result.fault, result.form): result.summary for result in self.all}
        forms = [form for form in FORMS if any(result.form == form for result in self.all)]
        rows = [["Fault", *forms], ["---"] * (len(forms) + 1)]
        for name, fault in FAULTS.items():
            if any(row := [cells.get((name, form), "") for form in forms]):
                rows.append([name if fault.sign else f"{name} ★", *row])
        lines = [f"| {first:26}| " + "".join(f"{cell:16}| " for cell in rest).rstrip() for first, *rest in rows]
        counts = Counter(result.outcome for result in self.all).most_common()
        totals = ", ".join(f"{count} {outcome}" for outcome, count in counts)
        if verified := [result.seconds or 0 for result in self.all if result.verdict == "verified"]:
            totals += f"; {len(verified)} verified (✓), in a median of {median(verified):g} s"
        return "\n".join([*lines, "", totals, ""])
