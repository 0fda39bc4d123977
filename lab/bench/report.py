"""The figures of all the arms in a folder, as JSON, tables and a chart."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from pydantic import BaseModel

from lab.bench.arms import ARMS, FIRST_PASS, Arm
from lab.bench.results import Answerer, Outcome, Result, Results


class Tally(BaseModel):
    cases: int
    outcomes: dict[Outcome, int]

    def of(self, *outcomes: Outcome) -> int:
        return sum(self.outcomes.get(outcome, 0) for outcome in outcomes)


class Cost(BaseModel):
    """Of the cases in which the first pass called the model before the recovery, here and in that pass."""

    cases: int
    repaired: tuple[int, int]
    calls: tuple[int, int]
    tokens: tuple[int, int]
    model_seconds: tuple[int, int]


class Figures(BaseModel):
    arm: str
    title: str
    answered_by: list[Answerer]
    fixable: Tally
    blind: Tally  # Those of `fixable` that were written without sight of SDO's code.
    outside: Tally
    controls: Tally
    harmful: int
    falsely_verified: int
    void: int
    medians: dict[str, float | None]
    calls: int
    learning_tokens: int
    against_first_pass: Cost | None


class Report(BaseModel):
    format: int = 1
    arms: list[Figures]


def write(folder: Path) -> str:
    """Returns the tables of figures."""
    played = {arm: results for arm in ARMS if (results := Results(folder, arm.name).by_key)}
    report = Report(arms=[figures(arm, results, played.get(FIRST_PASS, {})) for arm, results in played.items()])
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=select_autoescape(["svg.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    cases = {key: result for results in played.values() for key, result in results.items()}
    panels = _panels(played, {each.arm: each.title for each in report.arms})
    tables, each_case, chart = (
        templates.get_template(f"{name}.j2").render(arms=report.arms, played=played, cases=cases, panels=panels)
        for name in ("figures.md", "cases.md", "chart.svg")
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "figures.json").write_text(report.model_dump_json(indent=1) + "\n")
    (folder / "results.md").write_text(f"{tables}\n{each_case}")
    (folder / "chart.svg").write_text(chart)
    return tables


def figures(arm: Arm, results: Mapping[str, Result], first_pass: Mapping[str, Result]) -> Figures:
    valid = [result for result in results.values() if result.outcome != "void"]
    faults = [result for result in valid if result.expects != "silence"]
    fixable = [result for result in faults if result.expects == "repair"]
    asked = [result.model for result in faults if result.model.calls]
    labels = sorted({result.answered_by for result in valid if result.answered_by})
    return Figures(
        arm=arm.name,
        title=f"{arm.title} ({', '.join(labels)})" if labels else arm.title,
        answered_by=labels,
        fixable=_tally(fixable),
        blind=_tally([result for result in fixable if result.blind]),
        outside=_tally([result for result in faults if result.expects == "explanation"]),
        controls=_tally([result for result in valid if result.expects == "silence"]),
        harmful=_tally(valid).of("harmful"),
        falsely_verified=sum(result.falsely_verified for result in valid),
        void=len(results) - len(valid),
        medians={
            "detect_seconds": _median(result.detect_seconds for result in faults),
            "judged_seconds": _median(result.answer_seconds for result in faults if result.verdicts),
            "recovery_seconds": _median(result.recovery_seconds for result in faults),
            "attempts": _median(result.attempts or None for result in faults),
            "calls": _median(usage.calls for usage in asked),
            "input_tokens": _median(usage.input_tokens for usage in asked),
            "output_tokens": _median(usage.output_tokens for usage in asked),
            "model_seconds": _median(usage.seconds for usage in asked),
        },
        calls=sum(result.model.calls for result in valid),
        learning_tokens=sum(result.learning.tokens for result in valid),
        against_first_pass=_cost(valid, first_pass) if arm.has_model and arm is not FIRST_PASS else None,
    )


def _panels(played: Mapping[Arm, Mapping[str, Result]], titles: Mapping[str, str]) -> list[dict[str, Tally]]:
    """Arms stand side by side only on the same faults: all that Git can fix, then those that the first pass met."""
    met = {arm: {key for key, each in results.items() if each.expects == "repair"} for arm, results in played.items()}
    every = set[str]().union(*met.values())
    first = met.get(FIRST_PASS, every)
    panels = (
        {
            titles[arm.name]: tally
            for arm, results in played.items()
            if keys <= met[arm] and (tally := _tally([results[k] for k in keys if results[k].outcome != "void"])).cases
        }
        for keys in ([every] if first == every else [every, first])
    )
    return list(filter(None, panels))


def _cost(results: Sequence[Result], first_pass: Mapping[str, Result]) -> Cost | None:
    here = [result for result in results if result.key in first_pass and first_pass[result.key].model.calls]
    if not here:
        return None
    sums = (
        (
            _tally(side).of("repaired"),
            sum(result.model.calls for result in side),
            sum(result.model.tokens for result in side),
            round(sum(result.model.seconds for result in side)),
        )
        for side in (here, [first_pass[result.key] for result in here])
    )
    repaired, calls, tokens, seconds = zip(*sums, strict=True)
    return Cost(cases=len(here), repaired=repaired, calls=calls, tokens=tokens, model_seconds=seconds)


def _tally(results: Sequence[Result]) -> Tally:
    return Tally(cases=len(results), outcomes=Counter(result.outcome for result in results))


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(median(known), 1) if known else None
