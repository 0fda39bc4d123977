"""`sdo check`: the broken references in a folder, file, chart or overlay. It needs no cluster and no settings."""

import gc
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.adapters.templater import Programs
from bot.diagnosis.topology.survey import Remark, Survey
from bot.domain.errors import PermanentError

_COLOURS = {"error": "bold red", "warning": "yellow"}
_ESCAPED_IN_MESSAGE = {ord(character): f"%{ord(character):02X}" for character in "%\r\n"}
_ESCAPED_IN_PROPERTY = {ord(character): f"%{ord(character):02X}" for character in "%\r\n:,"}


def run(path: Path, *, values: Sequence[Path], as_json: bool) -> int:
    """Returns the exit status: 1 if there is an error."""
    if missing := next((given for given in (path, *values) if not given.exists()), None):
        raise PermanentError(f"{missing} does not exist")
    with TemporaryDirectory(prefix="sdo-check-") as home, _without_garbage_collection():
        survey = Survey(path, values, Programs(Path(home)))
    remarks = survey.remarks
    if as_json:
        print(json.dumps({"findings": [_as_json(remark) for remark in remarks]}))
    else:
        _show(remarks, survey)
    if os.environ.get("GITHUB_ACTIONS"):
        workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
        for remark in remarks:  # The runner reads both streams, and with --json the standard one is taken.
            print(_annotation(remark, workspace), file=sys.stderr if as_json else sys.stdout)
    return int(any(remark.severity == "error" for remark in remarks))


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Nearly all that is built is kept to the end, so collecting would only walk it again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _relative(file: Path, folder: Path) -> str:
    return (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()


def _as_json(remark: Remark) -> dict[str, object]:
    return {
        "severity": remark.severity,
        "resource": remark.resource,
        "message": remark.message,
        "file": _relative(remark.file, Path.cwd()),
        "line": remark.line,
    }


def _annotation(remark: Remark, workspace: Path) -> str:
    title = f"{remark.resource} ({remark.rule})" if remark.resource else remark.rule
    properties = {"file": _relative(remark.file, workspace), "line": remark.line, "title": title}
    listed = ",".join(
        f"{key}={str(value).translate(_ESCAPED_IN_PROPERTY)}" for key, value in properties.items() if value
    )
    return f"::{remark.severity} {listed}::{remark.message.translate(_ESCAPED_IN_MESSAGE)}"


def _show(remarks: list[Remark], survey: Survey) -> None:
    """Errors come last, next to the prompt. Text from the files never starts a line: a CI runner might obey it."""
    from rich.text import Text

    from bot.cli.terminal import console, printable

    terminal = console()

    def line(text: str) -> str:
        return " ".join(printable(text).split()).encode(terminal.encoding, "backslashreplace").decode(terminal.encoding)

    report = Text()
    for remark in sorted(remarks, key=lambda remark: remark.severity == "error"):
        place = _relative(remark.file, Path.cwd()) + (f":{remark.line}" if remark.line else "")
        report.append(f"{remark.severity:<8}", _COLOURS[remark.severity]).append(line(place), "bold")
        report.append(f"  {line(remark.resource)}" if remark.resource else "", "cyan")
        report.append(f"\n        {remark.rule}: ", "dim").append(f"{line(remark.message)}\n\n")
    errors = sum(remark.severity == "error" for remark in remarks)
    counts = f"{_counted(errors, 'error')}, {_counted(len(remarks) - errors, 'warning')}"
    report.append(counts, _COLOURS["error"] if errors else "bold green")
    report.append(f" in {_counted(survey.resources, 'resource')}")
    if survey.deployments > 1:
        report.append(f", checked as {survey.deployments} separate deployments")
    terminal.print(report, soft_wrap=True)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
