"""kb/apps/APP/incidents/DATE-SLUG.md: front matter for the machine, prose for people."""

import re
from datetime import UTC, datetime
from typing import Literal

from pydantic import ConfigDict, ValidationError

from bot.domain.applications import AppKey
from bot.domain.candidates import Origin
from bot.domain.errors import PermanentError, RenderError
from bot.domain.incidents import Incident, Proposal
from bot.domain.symptoms import Ailment
from bot.domain.values import Value
from bot.manifests import yaml
from bot.reports.templating import render

_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(.*?)^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)


class DamagedError(PermanentError):
    """A page of kb/ cannot be read as it stands."""


class Facts(Value):
    """The front matter. People may add keys of their own."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    format: Literal[1]
    incident: str
    application: str
    opened: datetime
    recovered: datetime
    ailment: Ailment
    resource: str
    fingerprints: tuple[str, ...]
    fix: str
    fields: tuple[str, ...]
    failed_fixes: tuple[str, ...] = ()
    culprit: str | None = None
    origin: Origin
    model_calls: int
    tokens: int


def app_folder(key: AppKey) -> str:
    """Argo CD's own way to name applications outside its namespace."""
    return f"kb/apps/{key.name if key.namespace == 'argocd' else f'{key.namespace}_{key.name}'}"


def path_of(incident: Incident) -> str:
    symptom = incident.symptoms[0]
    slug = re.sub("[^a-z0-9]+", "-", f"{symptom.resource.name[:60]}-{symptom.ailment}".lower())
    opened = incident.opened_at.astimezone(UTC)
    return f"{app_folder(incident.applications[0])}/incidents/{opened:%Y-%m-%d}-{slug}-{opened:%H%M%S}.md"


def write(incident: Incident, cure: Proposal) -> str:
    attempt, symptom = incident.attempt(cure.attempt), incident.symptoms[0]
    candidate = incident.candidate_of(cure)
    failed = (incident.candidate_of(p).title for p in incident.proposals if p.outcome == "failed")
    facts = Facts(
        format=1,
        incident=incident.id,
        application=str(incident.applications[0]),
        opened=incident.opened_at.replace(microsecond=0),
        recovered=incident.changed_at.replace(microsecond=0),
        ailment=symptom.ailment,
        resource=str(symptom.resource),
        fingerprints=tuple(each.fingerprint for each in incident.symptoms),
        fix=candidate.title,
        fields=tuple(f"{change.resource} {change.short_field}".strip() for change in candidate.changes),
        failed_fixes=tuple(failed),
        culprit=candidate.culprit.sha if candidate.culprit else None,
        origin=attempt.origin,
        model_calls=incident.cost.model_calls,
        tokens=incident.cost.tokens,
    )
    front_matter = yaml.dump(facts.model_dump(mode="json", exclude_defaults=True))
    prose = render("knowledge/postmortem.md", incident=incident, cure=cure, attempt=attempt, candidate=candidate)
    return f"---\n{front_matter}---\n\n{prose}"


def read_facts(content: bytes, path: str) -> Facts:
    match = _FRONT_MATTER.match(content.decode("utf-8-sig", errors="replace").lstrip())
    if not match:
        raise DamagedError(f"{path} does not start with front matter between `---` lines")
    try:
        return Facts.model_validate(next(iter(yaml.load_all("\n" + match[1], path)), None))
    except RenderError as error:
        raise DamagedError(str(error)) from error
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "front matter"
        raise DamagedError(f"{path}: {field}: {first['msg']}") from error
