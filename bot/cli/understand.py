"""`sdo understand`: the architecture summary of a checkout. It needs no cluster and no forge."""

import json
import os
import re
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.adapters.git import git
from bot.adapters.templater import Programs
from bot.agents.explorers import Expedition
from bot.cli.settings import Settings
from bot.cli.terminal import printable
from bot.diagnosis.redaction import Redactor
from bot.domain.conversation import Cost
from bot.domain.errors import PermanentError
from bot.domain.values import Json
from bot.knowledge.architecture.codebase import FOREIGN, Codebase, Disk
from bot.knowledge.architecture.forms import Reading
from bot.knowledge.architecture.page import Page
from bot.knowledge.architecture.summary import FILE, INTRODUCTION, Summary
from bot.policy.policies import Policies
from bot.reports.templating import count, spend

_NAME = re.compile(r"[a-z0-9][a-z0-9._\-]{0,252}")
_NO_NAME = re.compile(
    r"(?i)(base|overlays?|env(ironment)?s?|prod(uction)?|staging|dev|src|(helm-?)?charts?|helm|kustomize|release"
    r"|deploy(ments?)?|(k8s|kubernetes)(-\w+)?|manifests?)"
)


def run(path: Path, *, name: str | None, values: Sequence[Path], use_model: bool, as_json: bool) -> None:
    started, settings = time.monotonic(), Settings.load(sdo_forge="local")
    if not path.exists():
        raise PermanentError(f"{path} does not exist")
    path = path.resolve()
    folder = path if path.is_dir() else path.parent
    root = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)
    name = _checked(name or name_of(folder, root))
    file = root / "kb" / "apps" / name / FILE
    before = _read(root, file)
    page = Page.parse(before or b"", os.path.relpath(file))
    codebase, place = (
        Codebase(Disk(root, partial(listing, root, in_git=(root / ".git").exists()))),
        path.relative_to(root).as_posix(),
    )
    with (
        TemporaryDirectory(prefix="sdo-") as home,
        Reading(root, place, codebase, Programs(Path(home)), name) as reading,
    ):
        facts = reading.facts(values)
        _refuse_to_forget(page, reading.unread)
        redactor = Redactor(settings.secrets).knowing(facts.manifests)
        tell = partial(_tell, redactor)
        tell(f"{name}: {count(len(facts.components), 'component')}")
        summary = Summary(facts, codebase, page, redactor, links=True)
        expedition = _expedition(summary, settings, root) if use_model else None
        if expedition:
            expedition.explore_all()
        # People may have edited it while the explorers were out.
        before = _read(root, file)
        page = Page.parse(before or b"", os.path.relpath(file))
        text = str(summary.page(onto=page))
    changed = before is None or text != str(page)
    if changed:
        _write(file, text, before or b"")
    cost = expedition.cost if expedition else Cost()
    report: Json = {
        "application": name,
        "file": os.path.relpath(file),
        "changed": changed,
        "components": [
            {"name": c.name, "source": c.source, "depends_on": [to for by, to in summary.arrows() if by == c.name]}
            for c in facts.components
        ],
        "explored": sorted(expedition.explored) if expedition else [],
        "unexplored": [component.name for component in summary.unexplored],
        "problems": [
            redactor.text(p) for p in (*reading.unread.values(), *(expedition.problems if expedition else ()))
        ],
        "conversations": expedition.conversations if expedition else 0,
        **cost.model_dump(),
        "seconds": round(time.monotonic() - started, 1),
    }
    if as_json:
        print(json.dumps(report))
        return
    for problem in report["problems"]:
        tell(f"warning: {problem}")
    print(printable(f"{report['file']} {'written' if changed else 'is unchanged'}; {spend(cost)}."))
    if report["unexplored"]:
        remedy = "Run this again to go on" if expedition else "That takes a model (ANTHROPIC_API_KEY)"
        print(f"The code of {count(len(report['unexplored']), 'component')} is still to be read. {remedy}.")


def _expedition(summary: Summary, settings: Settings, root: Path) -> Expedition | None:
    from bot.cli.wiring_forge import recorded_model

    if (model := recorded_model(settings, summary.redactor)) is None:
        return None
    limits = Policies(lambda path: _read(root, root / path)).limits
    return Expedition(summary, model, limits, partial(_tell, summary.redactor)) if limits.attempts else None


def _refuse_to_forget(page: Page, unread: dict[str, str]) -> None:
    """A slip in one manifest must not take its components, and the notes on them, off the page."""
    origins = page.sections[INTRODUCTION].marker.sources if INTRODUCTION in page.sections else ()
    if problem := next((unread[origin] for origin in origins if origin in unread), None):
        raise PermanentError(f"{problem}\nThe summary was drawn from this, and is left as it is.")


def name_of(folder: Path, root: Path) -> str:
    names = (root.name, *folder.relative_to(root).parts)
    telling = next((name for name in reversed(names) if not _NO_NAME.fullmatch(name)), root.name)
    return re.sub(r"[^a-z0-9.]+", "-", telling.lower()).strip("-.")


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise PermanentError(f"{name!r} cannot name an application. Give --name, in lower case, as Argo CD has it.")
    return name


def listing(root: Path, *, in_git: bool) -> list[str]:
    """What Git ignores is not read."""
    if in_git:
        listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
        return list(dict.fromkeys(os.fsdecode(listed).split("\0")))
    paths: list[str] = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not FOREIGN.search(f"{name}/")]
        paths += (Path(folder, name).relative_to(root).as_posix() for name in names)
    return paths


def _read(root: Path, file: Path) -> bytes | None:
    if not file.resolve().is_relative_to(root):
        raise PermanentError(f"{file} leads outside the checkout")
    try:
        return file.read_bytes() if file.exists() else None
    except OSError as error:
        raise PermanentError(f"{file}: {error.strerror}") from error


def _write(file: Path, text: str, before: bytes) -> None:
    """Whole or not at all, with the line ends that it had."""
    content = text.encode(errors="replace").replace(b"\n", b"\r\n" if b"\r\n" in before else b"\n")
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as stream:
            stream.write(content)
        draft.replace(file)
    except OSError as error:
        raise PermanentError(f"cannot write {file}: {error.strerror}") from error


def _tell(redactor: Redactor, news: str) -> None:
    sys.stderr.write(printable(redactor.text(news)) + "\n")
