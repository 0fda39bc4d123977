"""The judge's checks that need no rendering of their own. Each gives its objection, or None."""

import re
from collections.abc import Sequence

from bot.diagnosis.redaction import MARK, Redactor
from bot.domain.candidates import Candidate, CheckResult
from bot.domain.resources import FieldChange, Rendering
from bot.manifests.diff import value_at
from bot.manifests.schema import Schemas
from bot.reports.templating import count

MOST_FILES = 25
PROTECTED = re.compile(r"(?i)(kb|policies|\.github|\.gitea|\.forgejo)/|(.*/)?CODEOWNERS$")
IRREPLACEABLE = {
    *("Deployment", "StatefulSet", "DaemonSet", "Rollout", "Job", "CronJob"),
    *("PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition"),
}


def result(check: str, objection: str | None, otherwise: str) -> CheckResult:
    return CheckResult(check=check, outcome="failed" if objection else "passed", detail=objection or otherwise)


def scope(candidate: Candidate, redactor: Redactor) -> str | None:
    if len(candidate.patches) > 1:
        return "It edits more than one repository, and an incident gets one pull request."
    edits = candidate.patches[0].edits
    if len(edits) > MOST_FILES:
        return f"It edits {len(edits)} files; a repair may edit {MOST_FILES}."
    for edit in edits:
        if PROTECTED.match(edit.path):
            return f"A repair may not touch `{edit.path}`."
        if any(MARK in redactor.text(splice.text) for splice in edit.splices):
            return f"It would write a secret into `{edit.path}`."
    return None


def schema(schemas: Schemas, before: Rendering, after: Rendering, changed: Sequence[FieldChange]) -> CheckResult:
    """Objects only to what the change brings in: the cluster has been living with the rest."""
    touched = [id_ for id_ in dict.fromkeys(change.resource for change in changed) if id_ in after]
    objections, unknown = [], set()
    for id_ in touched:
        problems = schemas.problems(after[id_])
        if problems is None:
            unknown.add(id_.kind)
        old = schemas.problems(before[id_]) or [] if id_ in before else []
        objections += [f"{id_}: `{problem}`." for problem in problems or [] if problem not in old]
    if unknown and not objections:
        detail = f"The cluster has no schema for {', '.join(sorted(unknown))}."
        return CheckResult(check="Schema", outcome="not run", detail=detail)
    passed = f"{count(len(touched), 'changed resource')} checked against the cluster's OpenAPI schema."
    return result("Schema", " ".join(objections[:5]), passed)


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
