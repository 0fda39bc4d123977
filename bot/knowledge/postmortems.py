"""kb/apps/APP/incidents/DATE-SLUG.md: front matter for the machine, prose for people."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from typing import Annotated, Literal, Self

from propcache import cached_property
from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from bot.domain.applications import AppKey
from bot.domain.candidates import Origin
from bot.domain.errors import RenderError
from bot.domain.incidents import Incident
from bot.domain.symptoms import PHRASES
from bot.domain.values import Json, Value
from bot.knowledge.remedies import Change, Component, Fact, slug
from bot.knowledge.signs import Sign, anonymous
from bot.manifests import yaml
from bot.policy.user_files import MAX_BYTES, UserFileError, load_user_file
from bot.reports.templating import clip

LONGEST_PARAGRAPH = 500
_PATH = re.compile(r"kb/apps/[^/]+/incidents/(?!README\.md).+\.md")
_FRONT_MATTER = re.compile(r"\A\ufeff?(\s*)---[ \t]*\r?\n(.*?)^(---)[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_EVIDENCE = re.compile(r"<details>\s*<summary>Evidence</summary>.*?(?:^</details>|\Z)", re.DOTALL | re.MULTILINE)
_ESCAPE = re.compile(r"(`+).+?\1|\\([!-~])")

Outcome = Literal["cured", "unconfirmed", "rejected", "failed"]
Moment = Annotated[datetime, AfterValidator(lambda moment: moment if moment.tzinfo else moment.replace(tzinfo=UTC))]


class Failure(Value):
    """A fix that was not the answer."""

    fix: str
    why: str
    remedy: tuple[Change, ...] = ()


class Facts(Value):
    """The front matter. People may add keys of their own."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    format: Literal[1]
    incident: str = ""
    opened: Moment
    fix_found: Moment | None = None
    ended: Moment | None = None
    outcome: Outcome
    manufactured: bool = Field(False, description="By `sdo chaos`, in a rehearsal. It counts in no figure.")
    found_by: Origin = "person"
    model_calls: int = 0
    tokens: int = 0
    symptoms: tuple[Sign, ...] = Field(min_length=1, description="The first is the one that the remedy is for.")
    fix: str
    remembers: tuple[str, ...] = Field((), description="The post-mortems whose remedy cured this one too.")
    remedy: tuple[Change, ...] = ()
    seal: str = Field("", description="Of the remedy as SDO wrote it, to tell when a person has corrected it.")
    stopgap: bool = Field(False, description="It took back a wanted change, and nobody looked for better.")
    when: tuple[Fact, ...] = Field((), description="What brought the fault on. Without it the remedy is not used.")
    rests_on: tuple[Fact, ...] = Field((), description="When one of these stops holding, the lesson expires.")
    component: Component | None = Field(None, description="Applications that share it may borrow the remedy.")
    source: Json | None = Field(None, description="How the application is rendered, if from this repository alone.")
    failed: tuple[Failure, ...] = ()
    retired: str | bool = False

    @property
    def recovered(self) -> bool:
        """If not, `fix` is one to avoid."""
        return self.outcome in ("cured", "unconfirmed")

    def sealed(self) -> Self:
        changes = json.dumps([change.model_dump() for change in self.remedy], sort_keys=True)
        return self.but(seal=sha256(changes.encode()).hexdigest()[:6] if self.remedy else "")


@dataclass(frozen=True, eq=False)
class Postmortem:
    path: str
    facts: Facts
    cause: str
    lesson: str

    @classmethod
    def parse(cls, content: bytes, path: str) -> Self:
        if len(content) > MAX_BYTES:
            raise UserFileError(f"larger than {MAX_BYTES:,} bytes", path)
        text = content.decode(errors="replace")
        match = _FRONT_MATTER.match(text)
        if not match:
            raise UserFileError("a post-mortem starts with front matter between `---` lines, in UTF-8", path, 1)
        prose = text[match.end() :].replace("\r\n", "\n")
        facts = _facts(f"{match[1]}\n{match[2]}", path)
        return cls(path, facts, _paragraph(prose, "Cause"), _paragraph(prose, "Lesson"))

    @cached_property
    def folder(self) -> str:
        return "/".join(self.path.split("/")[:3])

    @property
    def application(self) -> str:
        return self.folder.rpartition("/")[2].rpartition("_")[2]

    @property
    def sign(self) -> Sign:
        return self.facts.symptoms[0]

    @property
    def headline(self) -> str:
        return f"{clip(self.sign.resource, 120)} {PHRASES[self.sign.ailment]}"

    @cached_property
    def fingerprints(self) -> tuple[str, ...]:
        return self.sign.fingerprints(self.application)

    @cached_property
    def pattern(self) -> tuple[str, ...]:
        """Equal for post-mortems that teach the same."""
        facts = self.facts
        what = json.dumps([(c.resource, c.field, c.old, c.new) for c in facts.remedy] or facts.fix, sort_keys=True)
        general = anonymous(what, [self.sign.name, self.sign.container], "")
        return self.folder, self.fingerprints[-1], facts.outcome, general

    @cached_property
    def by_a_person(self) -> bool:
        return self.facts.found_by == "person" or self.facts.seal != self.facts.sealed().seal


def app_folder(key: AppKey) -> str:
    """Argo CD's own way to name applications outside its namespace."""
    return f"kb/apps/{key.name if key.namespace == 'argocd' else f'{key.namespace}_{key.name}'}"


def is_postmortem(path: str) -> bool:
    return bool(_PATH.fullmatch(path))


def path_of(incident: Incident, outcome: str = "") -> str:
    """With the `outcome`, if it found no cure: people may still find one."""
    symptom, opened = incident.symptoms[0], incident.opened_at.astimezone(UTC)
    name = f"{opened:%Y-%m-%d}-{slug(f'{symptom.resource.name[:60]}-{symptom.ailment}')}-{opened:%H%M%S}"
    return f"{app_folder(incident.applications[0])}/incidents/{name}{outcome and f'-{outcome}'}.md"


def front_matter(facts: Facts) -> str:
    return f"---\n{yaml.dump(facts.model_dump(mode='json', exclude_defaults=True))}---\n"


def prose_of(text: str) -> str:
    """A page without its front matter and its folded evidence."""
    return _EVIDENCE.sub("", _FRONT_MATTER.sub("", text))


def retired(text: str, reason: str) -> str:
    """The page with one line more, or one changed."""
    match = _FRONT_MATTER.match(text)
    if not match:
        return text
    head = re.sub(r"(?m)^retired:.*\n", "", text[: match.start(3)])
    newline = "\r\n" if head.endswith("\r\n") else "\n"
    return f"{head}retired: {yaml.dump_json(reason)}{newline}{text[match.start(3) :]}"


def retiring(reason: str, text: str | None) -> str | None:
    """For a page that people may have deleted meanwhile."""
    return text and retired(text, reason)


def _facts(block: str, path: str) -> Facts:
    """Values are read as Kubernetes reads them, and fast. The slower reader knows the line of a mistake."""
    try:
        return Facts.model_validate(next(iter(yaml.load_all(block, path)), None))
    except RenderError as error:
        raise UserFileError(error.cause, path, error.line) from error
    except ValidationError:
        return load_user_file(path, block.encode(), Facts).value


def _paragraph(prose: str, heading: str) -> str:
    """What stands under a heading, as people have left it, without Markdown's escapes."""
    found = re.search(rf"(?im)^#+\s+{heading}\s*\n((?:(?!#+\s)[^\S\n]*\S.*\n?)*)", prose)
    section = found[1] if found else ""
    return clip(" ".join(_ESCAPE.sub(lambda match: match[2] or match[0], section).split()), LONGEST_PARAGRAPH)
