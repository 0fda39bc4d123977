"""`sdo deploy`: from a folder of source code to manifests on disk, or to a rehearsed pull request."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from bot.adapters.git import git, origin_url
from bot.cli.terminal import console, page, printable
from bot.cli.understand import listing, name_of
from bot.deployment.draft import Order, draft
from bot.deployment.folder import Folder
from bot.deployment.handover import as_markdown, handover
from bot.deployment.parts import label
from bot.diagnosis.redaction import Redactor
from bot.domain.errors import PermanentError
from bot.domain.values import Json
from bot.knowledge.architecture.codebase import Codebase, Disk
from bot.reports.templating import count

FIRST_TAG = "0.1.0"


@dataclass(frozen=True)
class Options:
    out: Path | None
    into: str
    name: str | None
    files: Sequence[Path]
    profiles: Sequence[str]
    registry: str | None
    tag: str | None
    images: Sequence[str]
    force: bool
    use_model: bool
    use_summary: bool


def run(path: Path, options: Options, *, as_json: bool) -> int:
    if not path.is_dir() and not path.is_file():
        raise PermanentError(f"{path} does not exist")
    if path.is_file():
        path, options = path.parent, replace(options, files=(path, *options.files))
    started, root = time.monotonic(), path.resolve()
    checkout = next((above for above in (root, *root.parents) if (above / ".git").exists()), None)
    folder = Folder(root, Codebase(Disk(root, partial(listing, root, in_git=bool(checkout)))))
    order = _order(root, checkout, options)
    if options.out:
        report, heading, text = _write_only(folder, order, options.out, force=options.force)
    else:
        from bot.cli.deploy_pull import propose

        report, heading, text = propose(folder, order, use_model=options.use_model, use_summary=options.use_summary)
    if as_json:
        print(json.dumps({"application": order.name, **report, "seconds": round(time.monotonic() - started, 1)}))
    else:
        console().print(page(order.name, text))
        print(printable(heading))
    return int(report["verdict"] == "failed")


def _order(root: Path, checkout: Path | None, options: Options) -> Order:
    name = options.name or label(name_of(root, checkout or root))[:40].rstrip("-")
    if name != label(name):
        raise PermanentError(f"--name: {name!r} cannot name a namespace. Try {label(name)}.")
    if malformed := [each for each in options.images if not all(each.partition("=")[::2])]:
        raise PermanentError(f"--image: expected SERVICE=IMAGE, not {malformed[0]!r}")
    target = options.out.resolve() if options.out else Path(os.path.normpath(root / options.into))
    if not options.out and (target == root or not target.is_relative_to(checkout or root)):
        raise PermanentError("--into must be a folder of its own in the repository")
    is_in_checkout = checkout is not None and target.is_relative_to(checkout)

    def ask(*arguments: str) -> str:
        return git(checkout, *arguments, check=False).stdout.decode(errors="replace").strip() if checkout else ""

    url = origin_url(checkout) if checkout and is_in_checkout else None
    commit = ask("rev-parse", "--quiet", "--verify", "HEAD")
    return Order(
        name=name,
        repository_url=url and _without_login(url),
        branch=ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD").removeprefix("origin/") or "HEAD",
        path=target.relative_to(checkout).as_posix() if checkout and is_in_checkout else target.name,
        tag=options.tag or (f"sha-{commit[:7]}" if any(map(str.isdigit, commit[:7])) else FIRST_TAG),
        registry=options.registry and options.registry.rstrip("/"),
        images=dict(each.split("=", 1) for each in options.images),
        compose_files=[
            os.path.relpath(file.absolute() if file.exists() else root / file, root) for file in options.files
        ],
        profiles=options.profiles,
    )


def _without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl() if parts.scheme.startswith("http") else url


def _write_only(folder: Folder, order: Order, out: Path, *, force: bool) -> tuple[Json, str, str]:
    made = draft(folder, order)
    facts = handover(made, made.files, Redactor())
    text = as_markdown(facts, order)
    files = made.files | {"README.md": f"# Deploying {order.name}\n\n{text}"}
    _write(out, files, force=force)
    report = {"outcome": "written", "pull_request": None, "verdict": None, "attempts": 0, "model_calls": 0}
    heading = f"Wrote {count(len(files), 'file')} to {out}. Nothing was rehearsed."
    return report | {"files": sorted(files), **facts}, heading, text


def _write(out: Path, files: Mapping[str, str], *, force: bool) -> None:
    """Nothing, if any file is in the way."""
    targets = {out / path: text.encode(errors="replace") for path, text in files.items()}
    try:
        for target, content in targets.items():
            if not target.resolve().is_relative_to(out.resolve()):
                raise PermanentError(f"{target} leads outside {out}")
            if target.exists() and not force and target.read_bytes() != content:
                raise PermanentError(f"{target} exists and differs, so nothing was written. --force replaces it.")
        for target, content in targets.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
    except OSError as error:
        raise PermanentError(f"cannot write {error.filename}: {error.strerror}") from error
