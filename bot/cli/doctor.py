"""`sdo doctor`: tries each connection and permission. It writes only to the cache."""

import json
import os
import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from rich.table import Table
from rich.text import Text

from bot.adapters.git import git
from bot.adapters.prometheus import Prometheus
from bot.adapters.templater import Programs
from bot.cli import doctor_cluster, doctor_forge
from bot.cli.doctor_results import Result, tried
from bot.cli.settings import Settings, revealed
from bot.cli.terminal import console, printable, start_logging
from bot.cli.wiring_forge import forge_services
from bot.domain.applications import Application
from bot.domain.conversation import Request
from bot.domain.errors import PermanentError, SdoError
from bot.phases.services import ForgeServices

OLDEST_GIT = (2, 38)
MODEL_SECONDS = 15
COLOURS = {"ok": "green", "warning": "yellow", "failed": "bold red", "off": "dim"}


def run(*, as_json: bool) -> int:
    results = examine()
    failed = any(result.outcome == "failed" for result in results)
    if as_json:
        print(json.dumps({"ok": not failed, "checks": [result._asdict() for result in results]}))
    else:
        _show(results)
    return int(failed)


def examine() -> list[Result]:
    """One failure hides only what depends on it."""
    try:
        settings, services, results = *_connect(), [Result("Settings", "ok", "valid")]
    except SdoError as error:
        results = [Result("Settings", "failed", str(error), "See the settings in docs/running.md.")]
        try:
            settings, services = _connect(sdo_forge="local")
        except SdoError:
            return results
    has_forge, redact = results[0].outcome == "ok", services.redactor.text
    start_logging(redact)
    applications: list[Application] = []
    results += _programs(settings.cache)
    results += doctor_cluster.examine(settings, applications.extend)
    if has_forge:
        results += doctor_forge.examine(services, settings.sdo_home, applications)
    results += [_model(settings, services), _prometheus(settings, services), _webhooks(settings), _chat(services)]
    return [result._replace(detail=redact(result.detail)) for result in results]


def _connect(**fixed: str) -> tuple[Settings, ForgeServices]:
    settings = Settings.load(**fixed)
    return settings, forge_services(settings, dry_run=True)


def _programs(cache: Path) -> Iterator[Result]:
    yield tried("git", _git_version, f"Put git {'.'.join(map(str, OLDEST_GIT))} or later on the PATH.")
    if not os.access(next(folder for folder in (cache, *cache.parents) if folder.exists()), os.W_OK):
        yield Result("Cache", "failed", f"{cache} cannot be written", "Set SDO_CACHE to a folder that can.")
        return
    programs = Programs(cache / "templating")

    def version(program: str, *options: str) -> Result:
        mend = f"Put {program} on the PATH, if an application uses it."
        arguments = ["version", *options]
        return tried(program, lambda: programs.run(program, arguments, Path("/")).decode().strip(), mend, "warning")

    yield from (version("helm", "--short"), version("kustomize"))


def _git_version() -> str:
    version = git(Path("/"), "version").stdout.decode().strip().removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version))) < OLDEST_GIT:
        raise PermanentError(f"{version} is too old")
    return version


def _model(settings: Settings, services: ForgeServices) -> Result:
    if (model := services.model) is None:
        return Result("Model", "off", "SDO tries only the repairs that need none", "Set ANTHROPIC_API_KEY.")

    def ask() -> str:
        question = {"role": "user", "content": [{"type": "text", "text": "Ready?"}]}
        model.reply(Request("You are the doctor of SDO.", [], [question], 1, MODEL_SECONDS, role="doctor"))
        return f"{settings.sdo_model} answers"

    return tried("Model", ask, "Check the model's key and address, and SDO_MODEL; see docs/forges.md.")


def _prometheus(settings: Settings, services: ForgeServices) -> Result:
    if not (url := settings.sdo_prometheus_url):
        return Result("Prometheus", "off", "the agent sees no metrics", "Set SDO_PROMETHEUS_URL.")

    def ask() -> str:
        now = services.now()
        Prometheus(url, revealed(settings.sdo_prometheus_token)).query("vector(1)", now - timedelta(minutes=1), now, 60)
        return "answers"

    return tried("Prometheus", ask, "Check SDO_PROMETHEUS_URL and SDO_PROMETHEUS_TOKEN.")


def _webhooks(settings: Settings) -> Result:
    if settings.sdo_webhook_secret:
        return Result("Webhooks", "ok", "a secret is set; no delivery was tried")
    return Result("Webhooks", "off", "SDO refuses them, and polls", "Set SDO_WEBHOOK_SECRET.")


def _chat(services: ForgeServices) -> Result:
    if services.chat:
        return Result("Chat", "ok", "Apprise understands each URL; no message was sent")
    return Result("Chat", "off", "SDO tells only the forge", "Set SDO_CHAT_URLS.")


def _show(results: list[Result]) -> None:
    table = Table.grid("outcome", "check", "detail", padding=(0, 2))
    table.columns[2].overflow = "fold"
    for check, outcome, detail, mend in results:
        text = Text(printable(detail)).append(
            f"\n→ {printable(mend)}" if mend else "", "dim" if outcome == "off" else "bold"
        )
        table.add_row(Text(outcome, COLOURS[outcome]), Text(printable(check)), text)
    console().print(table)
