"""The judge's checks that need no rendering of their own. Each gives its objection, or None."""

import re
from collections.abc import Sequence

from bot.diagnosis.redaction import MARK, Redactor
from bot.domain.candidates import Candidate, CheckResult
from bot.domain.edits import FileEdit
from bot.domain.resources import FieldChange, Rendering
from bot.manifests.diff import value_at
from bot.manifests.schema import Schemas

MOST_FILES = 25
MARKS = re.compile(re.escape(MARK) + r"[^]]*]")
PROTECTED = re.compile(r"(?i)(kb|policies|\.github|\.gitea|\.forgejo)/|(.*/)?CODEOWNERS$")
IRREPLACEABLE = {
    *("Deployment", "StatefulSet", "DaemonSet", "Rollout", "Job", "CronJob"),
    *("PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition"),
}


def result(check: str, objection: str | None, otherwise: str) -> CheckResult:
    return CheckResult(check=check, outcome="failed" if objection else "passed", detail=objection or otherwise)


def scope(candidate: Candidate) -> str | None:
    if len(candidate.patches) > 1:
        return "It edits more than one repository, and an incident gets one pull request."
    edits = candidate.patches[0].edits
    if len(edits) > MOST_FILES:
        return f"It edits {len(edits)} files; a repair may edit {MOST_FILES}."
    return next((f"A repair may not touch `{edit.path}`." for edit in edits if PROTECTED.match(edit.path)), None)


def secrets(edit: FileEdit, before: str | None, redactor: Redactor) -> str | None:
    """The whole file is read, since a few changed characters do not show that they are a password."""
    old, new = (set(MARKS.findall(redactor.text(text or ""))) for text in (before, edit.applied_to(before)))
    if new - old or any(MARK in redactor.text(splice.text) for splice in edit.splices):
        return f"It would write a secret into `{edit.path}`."
    return None


def schema(schemas: Schemas, before: Rendering, after: Rendering) -> CheckResult:
    problems, unknown = schemas.new_problems(before, after)
    if unknown and not problems:
        detail = f"The cluster has no schema for {', '.join(sorted(unknown))}."
        return CheckResult(check="Schema", outcome="not run", detail=detail)
    objection = " ".join(f"`{problem}`." for problem in problems[:5])
    return result("Schema", objection, "What it changes is valid by the cluster's OpenAPI schema.")


def losses(changed: Sequence[FieldChange], healthy: Rendering | None) -> str | None:
    """Removing the patient turns Argo CD green too."""
    for change in changed:
        if change.resource.kind not in IRREPLACEABLE:
            continue
        if not change.path and change.new is None:
            return f"It deletes {change.resource}."
        stopped = change.path == ("spec", "replicas") and change.new == 0
        if stopped and value_at(healthy or {}, change.resource, change.path) != 0:
            return f"It scales {change.resource} to zero."
    return None
