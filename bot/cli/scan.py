"""`sdo scan`: the whole fleet, read-only."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from rich.console import Console
from rich.padding import Padding
from rich.progress import MofNCompleteColumn, Progress
from rich.text import Text

from bot.cli.settings import Settings
from bot.cli.terminal import console, printable, start_logging
from bot.cli.wiring import connect
from bot.domain.applications import Application
from bot.domain.values import Json
from bot.phases.scan import Scan, scan
from bot.phases.services import Services
from bot.reports.templating import clip, count

WORKERS = 4
SHOWN_WARNINGS = 3


def run(*, as_json: bool) -> int:
    services = connect(Settings.load(), dry_run=True)
    start_logging(services.redactor.text)
    return report(services, as_json=as_json)


def report(services: Services, *, as_json: bool) -> int:
    fleet = services.applications.all()
    errors = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as progress:
        task = progress.add_task("Scanning", total=len(fleet))
        scans = sorted(_scan_all(services, fleet, lambda: progress.advance(task)), key=lambda each: each.app.key)
    if as_json:
        print(json.dumps({"applications": [_as_json(each) for each in scans]}))
    else:
        _show(scans)
    return int(any(each.unwell for each in scans))


def _scan_all(services: Services, fleet: Sequence[Application], advance: Callable[[], None]) -> Iterator[Scan]:
    """Neighbours in a repository go to one worker, which fetches and exports it once for them all."""
    ordered = sorted(fleet, key=lambda app: [source.repo_url for source in app.sources])
    size = min(len(fleet) // WORKERS + 1, 100)

    def scan_batch(batch: Sequence[Application]) -> list[Scan]:
        scans = []
        with services.sources_of_many() as sources_of:
            for app in batch:
                scans.append(scan(services, app, fleet, sources_of))
                advance()
        return scans

    with ThreadPoolExecutor(WORKERS) as pool:
        for scans in pool.map(scan_batch, (ordered[start : start + size] for start in range(0, len(ordered), size))):
            yield from scans


def _as_json(each: Scan) -> Json:
    return {
        "application": str(each.app.key),
        "health": each.app.health,
        "sync": each.app.sync,
        "symptoms": [{"ailment": s.ailment, "resource": str(s.resource), "message": s.message} for s in each.symptoms],
        "findings": [
            {
                "severity": finding.severity,
                "resource": str(finding.resource),
                "message": finding.message,
                "file": location and location.file,
                "line": location and location.line,
            }
            for finding, location in each.findings
        ],
        "proposal": each.proposal,
        "note": each.note,
        "cannot": each.cannot,
    }


def _show(scans: Sequence[Scan]) -> None:
    terminal = console()
    for each in sorted(scans, key=lambda each: each.unwell):  # The worst end up nearest the prompt.
        if lines := list(_lines(each)):
            terminal.print(Text.assemble((str(each.app.key), "bold"), (f"  {each.app.health}, {each.app.sync}", "dim")))
            for label, colour, text in lines:
                terminal.print(Padding(Text.assemble((f"{label} ", colour), printable(clip(text, 400))), (0, 0, 0, 2)))
            terminal.print()
    unwell = [each for each in scans if each.unwell]
    fixable, unread = sum(bool(each.proposal) for each in unwell), sum(bool(each.cannot) for each in scans)
    terminal.print(
        f"{count(len(scans), 'application')}: {len(unwell)} unwell, {fixable} of them with a fix that needs no model; "
        f"{unread} that SDO cannot handle. Nothing was written."
    )


def _lines(each: Scan) -> Iterator[tuple[str, str, str]]:
    yield from (("symptom", "red", f"{symptom.headline}: {symptom.message}") for symptom in each.symptoms)
    for severity, colour, limit in (("error", "red", None), ("warning", "yellow", SHOWN_WARNINGS)):
        found = [(finding, where) for finding, where in each.findings if finding.severity == severity]
        for finding, where in found[:limit]:
            yield severity, colour, f"{f'{where}: ' if where else ''}{finding.resource}: {finding.message}"
        if limit and found[limit:]:
            yield severity, colour, f"and {len(found) - limit} more; --json lists them"
    if each.proposal:
        yield "would propose", "green", each.proposal
    if each.note:
        yield "needs the agent or a person", "cyan", each.note
    if each.cannot:
        yield "cannot handle", "magenta", each.cannot
