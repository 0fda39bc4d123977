"""A rehearsal's rows in the verdict."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from bot.domain.candidates import CheckOutcome, CheckResult
from bot.domain.symptoms import Symptom
from bot.rehearsal.baselines import Baseline
from bot.rehearsal.copies import Copy
from bot.rehearsal.doubts import Doubt
from bot.rehearsal.scenes import FAILED_RUN
from bot.rehearsal.waves import Phase
from bot.reports.templating import clip, count, duration

MOST_NAMED = 3


def rehearsal(outcome: CheckOutcome, detail: str, *, log: str = "", proves: bool = False) -> CheckResult:
    return CheckResult(check="Rehearsal", outcome=outcome, detail=detail, log=log, proves=proves)


def reproduction(baseline: Baseline, symptoms: Sequence[Symptom], *, renders: bool) -> CheckResult:
    shown = listed([*map(told, baseline.seen), *map(str, baseline.failures)])
    missed = f"did not show that {listed(symptom.headline for symptom in baseline.missed)}"
    if not symptoms:
        detail = "There is no failure to cure, so a rehearsal can only find harm."
    elif not renders:
        detail = "The broken revision gives no manifests, so no pod could be seen to fail."
    elif baseline.missed:
        instead = f" There, {listed(map(told, baseline.instead))}." if baseline.instead else ""
        detail = f"A copy of the broken revision {missed}." + (f" It did show that {shown}." if shown else instead)
    else:
        detail = f"In a sealed copy of the broken revision, {shown}."
    if baseline.shows_fault and not baseline.missed:
        return CheckResult(check="Reproduction", outcome="passed", detail=detail)
    outcome: CheckOutcome = "inconclusive" if symptoms and renders else "not run"
    return CheckResult(check="Reproduction", outcome=outcome, detail=detail)


def cure(baseline: Baseline, held: timedelta, copy: Copy) -> str:
    workloads = [part for part in copy.parts if part.id.group == "apps"]
    runs = [part for part in copy.parts if part.id.kind in ("Job", "Pod") and part.wave.phase >= Phase.POST_SYNC]
    gone = "that stopped. Once the old pods were gone, " if baseline.shows_fault else ""
    who = str(workloads[0].origin) if len(workloads) == 1 else f"all {len(workloads)} workloads"
    well = f"{who} stayed ready for {duration(held)}, with no restart" if workloads else "nothing failed"
    tests = f" Its own {listed(str(part.origin) for part in runs)} passed." if runs else ""
    return f"After the upgrade to this commit, {gone}{well}.{tests}"


def checks(merged: int, derived: int, dialled: int) -> list[CheckResult]:
    parts = [
        f"{count(merged, 'check')} from `kb/` passed" if merged else "",
        f"{count(derived, 'Service port')} took a connection" if derived else "",
        f"{dialled} configured {'address' if dialled == 1 else 'addresses'} answered" if dialled else "",
    ]
    detail = f"From a pod of the copy, {listed(filter(None, parts))}."
    return [CheckResult(check="End to end", outcome="passed", detail=detail)] if any(parts) else []


def limits(doubts: Sequence[Doubt]) -> list[CheckResult]:
    more = f" And {len(doubts) - MOST_NAMED} more." if len(doubts) > MOST_NAMED else ""
    detail = " ".join(doubt.text for doubt in doubts[:MOST_NAMED]) + more
    return [CheckResult(check="Still open", outcome="inconclusive", detail=detail)] if doubts else []


def told(symptom: Symptom) -> str:
    if symptom.message.startswith(FAILED_RUN):
        return f"{symptom.resource} ends in failure"
    message = " ".join(symptom.message.replace("`", "'").split()).rstrip(".")
    return f"{symptom.headline} (`{clip(message, 240)}`)"


def listed(items: Iterable[str]) -> str:
    names = list(dict.fromkeys(items))
    names[MOST_NAMED:] = [f"{len(names) - MOST_NAMED} more"] * (len(names) > MOST_NAMED)
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
