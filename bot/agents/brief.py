"""The repairer's opening message: the evidence, and the files that it would otherwise spend a step asking for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from posixpath import normpath

from bot.agents.cluster_tools import places
from bot.agents.coder import CodeAssignment
from bot.agents.file_tools import code_changes
from bot.agents.image_tools import ImageTools, images_in
from bot.agents.metrics_tools import MetricsTools
from bot.agents.records import Records
from bot.diagnosis.case import Case
from bot.diagnosis.shared_causes import shared_changes
from bot.domain.code import Registry
from bot.domain.errors import RenderError, SdoError
from bot.domain.findings import Location
from bot.domain.forge import Comment
from bot.domain.incidents import Incident
from bot.domain.resources import FieldChange, Rendering, ResourceId
from bot.domain.symptoms import Ailment
from bot.domain.values import dig
from bot.knowledge.advice import Adviser
from bot.knowledge.shelf import Shelf
from bot.manifests.diff import value_at
from bot.manifests.schema import Schemas
from bot.manifests.trace import Tracer
from bot.manifests.workspace import FileError, Workspace
from bot.policy.guidance import Guidance
from bot.reports.templating import render

LISTED_PATHS = 60
FILE_CHARACTERS = 9000
SEARCHED_FILES = 500
SOURCE_FILES = 2
TRACED = 3
ABOUT_RESOURCES = (Ailment.OUT_OF_MEMORY, Ailment.UNSCHEDULABLE, Ailment.POD_REFUSED)
_VARIABLE = re.compile(r"\b[A-Z][A-Z\d_]{2,}\b")
_PATH = re.compile(r"[\w\-]++(?:/[\w\-]++)++\.\w+")


@dataclass(frozen=True)
class Assignment:
    incident: Incident
    case: Case
    workspace: Workspace
    schemas: Schemas
    shelf: Shelf
    records: Records
    guidance: Guidance
    remarks: Sequence[Comment]  # From people who may write.
    advice: Sequence[str] = ()  # From policies/trials/.
    architecture: str = ""
    metrics: MetricsTools | None = None
    code: CodeAssignment | None = None
    registry: Registry | None = None


def brief(assignment: Assignment, rendering: Rendering, code: str) -> str:
    """`code` is the section on the source code, if that has been found."""
    case, workspace = assignment.case, assignment.workspace
    paths = workspace.paths()
    own = [path for path in paths if _in_a_source(case, workspace, path)]
    # Agents take SDO's own limits.yaml for a cap on resources, and spend a step on it.
    listed = [path for path in paths if not path.startswith("policies/") or path in own]
    failing = {symptom.resource for symptom in case.symptoms}
    ready = {pod.workload for pod in case.view.pods if pod.ready} - {p.workload for p in case.view.pods if not p.ready}
    set_at: list[Location | None] = []
    tracer = Tracer(workspace)
    with suppress(RenderError):
        set_at += [_set_at(tracer, rendering, change) for change in case.evidence.changes[:TRACED]]
        set_at += [tracer.locate(finding.resource, finding.path) for finding in case.findings[:TRACED]]
    only_images = {change.path[-1:] for change in case.evidence.changes} == {("image",)}
    programs = dict.fromkeys([*_in_stack_traces(case, paths), *_reading_a_change(assignment, paths)])
    traced = [] if code else list(programs)[:SOURCE_FILES]
    likely = chain((location.file for location in set_at if location), _likely_files(case, workspace, own, traced))
    return render(
        "prompts/brief.md",
        app=case.sources.app,
        sight=case.view.sight,
        incident=assignment.incident,
        evidence=case.evidence,
        heads=case.sources.heads,
        resources=list(rendering),
        ready=sorted(workload.name for workload in ready - failing),
        constraints=constraints(case),
        places=list(places(case)),
        images=ImageTools(case, assignment.registry).briefing(_doubtful_images(case)),
        shared=shared_changes(case),
        changed_files=case.changed_files(),
        code_changes="" if code else code_changes(case),
        paths=by_folder(listed if len(listed) <= LISTED_PATHS else own[:LISTED_PATHS]),
        path_count=len(paths),
        files=_fitting(case, workspace, likely, FILE_CHARACTERS // 3 if code and only_images else FILE_CHARACTERS),
        set_at=set_at[: min(len(case.evidence.changes), TRACED)],
        overrides=[override.field for override in case.sources.outside_git],
        memory=Adviser(assignment.shelf, case).briefing().strip(),
        remarks=assignment.remarks,
        policy=assignment.guidance.notes(),
        advice=assignment.advice,
        architecture=assignment.architecture,
        code=code,
    )


def _set_at(tracer: Tracer, rendering: Rendering, change: FieldChange) -> Location | None:
    """An undo may have taken the field out of the working copy. Whatever sets its parent did not set it."""
    is_undone = change.new is not None and value_at(rendering, change.resource, change.path) is None
    return None if is_undone else tracer.locate(change.resource, change.path)


def _likely_files(case: Case, workspace: Workspace, own: Sequence[str], traced: Sequence[str]) -> Iterator[str]:
    """Those that a renderer blames, that define what fails or that changed; the code in a trace; the settings."""
    if isinstance(case.render_error, RenderError) and case.render_error.file:
        yield case.render_error.file
    changed = [path for path in case.changed_files() if path.endswith((".yaml", ".yml", ".tpl"))]
    texts = {}
    for path in [*changed, *(path for path in own if path.endswith((".yaml", ".yml")))][:SEARCHED_FILES]:
        with suppress(FileError):
            texts[path] = workspace.read(path) or ""
    failing = [symptom.resource for symptom in case.symptoms]
    failing += [suspect.change.resource for suspect in case.comparison.suspects] if case.comparison else []
    yield from (path for resource in failing for path, text in texts.items() if _defines(text, resource))
    yield from changed
    yield from traced
    settings = [resource for resource in case.broken or () if resource.kind == "ConfigMap"]
    small = {path: text for path, text in texts.items() if len(text) < FILE_CHARACTERS // 20}
    yield from (path for resource in settings for path, text in small.items() if _defines(text, resource))


def _in_stack_traces(case: Case, paths: Sequence[str]) -> list[str]:
    """An image keeps its code under another root, so a file is known by its folder and name."""

    def tail(path: str) -> str:
        return "/".join(path.split("/")[-2:])

    by_tail = {tail(path): path for path in paths}
    named = (tail(path) for log in case.evidence.logs for path in _PATH.findall(log.text))
    return list(dict.fromkeys(by_tail[name] for name in named if name in by_tail))


def _reading_a_change(assignment: Assignment, paths: Sequence[str]) -> Iterator[str]:
    """Of the sources that the summary gives for what fails, those that mention a variable which has changed."""
    variables = {name for change in assignment.case.evidence.changes for name in _VARIABLE.findall(change.field)}
    for path in sorted(set(_PATH.findall(assignment.architecture)) & set(paths)):
        with suppress(FileError):
            if any(name in (assignment.workspace.read(path) or "") for name in variables):
                yield path


def _fitting(case: Case, workspace: Workspace, paths: Iterator[str], room: int) -> dict[str, str]:
    shown = {}
    for path in dict.fromkeys(paths):
        with suppress(FileError):
            if (text := workspace.read(path)) and len(text) <= room:
                shown[path] = case.redactor.text(text.replace("\r\n", "\n"))
                room -= len(text)
    return shown


def _doubtful_images(case: Case) -> set[str]:
    """Those that cannot be pulled, and those that are new in a workload that fails."""
    broken, healthy = case.broken or {}, case.comparison.rendering if case.comparison else {}
    messages = " ".join(symptom.message for symptom in case.symptoms if symptom.ailment is Ailment.IMAGE_PULL)
    failing = images_in(broken, {symptom.resource for symptom in case.symptoms})
    return {image for image in failing if image in messages} | (failing - images_in(healthy or broken))


def constraints(case: Case) -> dict[str, object] | None:
    """What bounds a request for more, where that may be the fix. None if it is not, or cannot be read."""
    if case.view.whole_cluster and any(symptom.ailment in ABOUT_RESOURCES for symptom in case.symptoms):
        with suppress(SdoError):
            return {
                str(id_): dig(item, "status") or dig(item, "spec")
                for kind in ("ResourceQuota", "LimitRange")
                for id_, item in case.view.objects("", kind).items()
            }
    return None


def _in_a_source(case: Case, workspace: Workspace, path: str) -> bool:
    checkout, inner = workspace.locate(path)
    folders = (normpath(case.sources.app.sources[index].path or ".") for index in checkout.indexes)
    return any(folder == "." or inner.startswith(f"{folder}/") for folder in folders)


def _defines(text: str, resource: ResourceId) -> bool:
    lines = (
        rf"^kind:\s*['\"]?{re.escape(resource.kind)}\b",
        rf"^ {{1,4}}name:\s*['\"]?{re.escape(resource.name)}['\"]?\s*$",
    )
    return all(re.search(line, text, re.MULTILINE) for line in lines)


def by_folder(paths: Sequence[str]) -> Mapping[str, list[str]]:
    folders: dict[str, list[str]] = {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        folders.setdefault(folder or ".", []).append(name)
    return folders
