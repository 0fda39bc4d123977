"""The answers of an exam, kept in a folder as they come."""

import json
import threading
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from lab.fixes import FIXES
from lab.processes import LabError

FORMAT = 1
# Void: the lab failed, or the judge gave no verdict. Proved and unproved speak of the table, not of SDO.
Verdict = Literal["verified", "unverified", "failed", "proved", "unproved", "void"]
Expected = Literal["right", "wrong"]
_CORRECT = {"right": ("verified", "unverified", "proved"), "wrong": ("failed", "proved")}


@dataclass(frozen=True)
class Answer:
    fix: str
    expected: Expected
    verdict: Verdict
    seconds: int = 0
    results: list[dict[str, str]] = field(default_factory=list)  # As `sdo judge --json` prints them.
    trouble: str = ""

    @property
    def is_correct(self) -> bool:
        return self.verdict in _CORRECT[self.expected]

    @property
    def reasons(self) -> str:
        """The checks that failed or, if none did, those that did not pass."""
        failed = [result for result in self.results if result["outcome"] == "failed"]
        shown = failed or [result for result in self.results if result["outcome"] != "passed"]
        text = self.trouble or "; ".join(f"{each['check']} {each['outcome']}: {each['detail']}" for each in shown)
        return " ".join(text.split())


class Answers:
    """Starts from what the folder holds, so that a run can be resumed."""

    def __init__(self, folder: Path, name: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.file = folder / f"{name}.json"
        self._lock = threading.Lock()
        if not self.file.exists():
            self.file.write_text(json.dumps({"format": FORMAT, "answers": []}))
        kept = json.loads(self.file.read_text())
        if kept["format"] != FORMAT:
            raise LabError(f"{self.file} has format {kept['format']}, not {FORMAT}")
        self.by_fix = {answer["fix"]: Answer(**answer) for answer in kept["answers"]}

    def is_settled(self, fix: str) -> bool:
        return fix in self.by_fix and self.by_fix[fix].verdict not in ("void", "unproved")

    def add(self, answer: Answer) -> None:
        with self._lock:
            self.by_fix[answer.fix] = answer
            kept = {"format": FORMAT, "answers": [asdict(each) for each in self._in_order()]}
            unfinished = self.file.with_suffix(".part")
            unfinished.write_text(json.dumps(kept, indent=2) + "\n")
            unfinished.replace(self.file)
            self.file.with_suffix(".md").write_text(f"{self._table()}\n{self.totals()}\n")
            print(f"{answer.fix:48}{answer.expected:7}{_marked(answer):14}{answer.seconds:4} s", flush=True)

    def totals(self) -> str:
        lines = []
        for expected in ("wrong", "right"):
            counts = Counter(answer.verdict for answer in self._in_order() if answer.expected == expected)
            verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
            lines.append(f"- {counts.total()} {expected} fixes: {verdicts or 'none'}")
        return "\n".join(lines)

    def _table(self) -> str:
        rows = [["Fix", "Expected", "Verdict", "Why", "Seconds"], ["---"] * 5]
        for answer in self._in_order():
            reasons = answer.reasons.replace("|", r"\|")
            rows.append([answer.fix, answer.expected, _marked(answer), reasons, str(answer.seconds)])
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    def _in_order(self) -> list[Answer]:
        return [self.by_fix[fix] for fix in FIXES if fix in self.by_fix]


def _marked(answer: Answer) -> str:
    return answer.verdict if answer.is_correct else f"{answer.verdict} ✗"
