"""The judge's agent: does a change cure the cause, and keep what the breaking commit was for?

It is given the evidence and the change, and nothing that the change's author said about it.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from bot.agents.brief import constraints
from bot.agents.cluster_tools import ClusterTools, places
from bot.agents.field_tools import find_resource
from bot.agents.file_tools import FileTools, code_changes
from bot.agents.image_tools import ImageTools, images_in
from bot.agents.loop import Conversation, Run
from bot.agents.tools import Conclusion, Tool
from bot.diagnosis.case import Case
from bot.domain.candidates import CheckResult
from bot.domain.code import Registry
from bot.domain.forge import Comment
from bot.domain.limits import Limits
from bot.domain.ports import Model
from bot.domain.resources import FieldChange, Rendering, ResourceId
from bot.manifests import yaml
from bot.manifests.workspace import Workspace
from bot.reports.templating import render

CHECK = "Intent"
MOST_STEPS = 6
NAMED_KINDS, NAMED_CHARACTERS, MOST_NAMED = ("ConfigMap", "Service"), 1000, 3
WHOLE_CHARACTERS, MOST_WHOLE = 2500, 2
Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=10, max_length=1000)]


@dataclass(frozen=True)
class Hearing:
    case: Case
    workspace: Workspace  # With the change applied.
    edited: Sequence[str]
    changed: Collection[ResourceId]
    diff: str
    remarks: Sequence[Comment]  # From people who may write.
    registry: Registry | None


def weigh(hearing: Hearing, model: Model, limits: Limits) -> tuple[CheckResult, Run]:
    case = hearing.case
    files, cluster = FileTools(case, hearing.workspace), ClusterTools(case)
    rendering = case.masked(hearing.workspace.render())

    def read_manifest(resource: str) -> str:
        """A whole manifest (`Kind/name`) as it would be with the change."""
        return yaml.dump(find_resource(rendering, resource)[1])

    reading = (files.list_files, files.read_file, files.search, files.show_commit, cluster.get_live, cluster.get_logs)
    tools = [Tool(function) for function in (read_manifest, *reading)]
    opening = render(
        "prompts/intent_brief.md",
        app=case.sources.app,
        resources=list(rendering),
        symptoms=case.symptoms,
        evidence=case.evidence,
        changed_files=case.changed_files(),
        code_changes=code_changes(case),
        edited=hearing.edited,
        diff=hearing.diff,
        whole=_whole(hearing.changed, rendering),
        constraints=constraints(case),
        places=list(places(case)),
        named=_named_by(hearing.diff, rendering),
        images=ImageTools(case, hearing.registry).briefing(images_in(rendering) - images_in(case.broken or rendering)),
        remarks=hearing.remarks,
    )
    return ruled(case, model, limits, tools, system=render("prompts/intent.md"), opening=opening)


def ruled(
    case: Case, model: Model, limits: Limits, tools: Sequence[Tool], *, system: str, opening: str
) -> tuple[CheckResult, Run]:
    limits = limits.but(steps=min(limits.steps, MOST_STEPS))
    run = Conversation(model, system, [*tools, Tool(rule)], limits, case.redactor.text, "judge").run(opening)
    if isinstance(run.conclusion, CheckResult):
        return run.conclusion, run
    return CheckResult(check=CHECK, outcome="not run", detail=run.note), run


def _whole(changed: Collection[ResourceId], rendering: Rendering) -> list[str]:
    """Whether a change is right often turns on a probe, a limit or a count that the diff does not reach."""
    texts = (yaml.dump(each) for id_, each in rendering.items() if id_ in changed)
    return [text for text in texts if len(text) <= WHOLE_CHARACTERS][:MOST_WHOLE]


def _named_by(diff: str, rendering: Rendering) -> list[str]:
    """The small objects that the new lines refer to, which the judge would otherwise spend a step on."""
    added = {word for line in diff.splitlines() if line.startswith("+ ") for word in re.findall(r"[\w-]+", line)}
    named = (yaml.dump(each) for id_, each in rendering.items() if id_.kind in NAMED_KINDS and id_.name in added)
    return [text for text in named if len(text) <= NAMED_CHARACTERS][:MOST_NAMED]


def unheard(stray: FieldChange) -> CheckResult:
    unexplained = f"The evidence does not point at `{stray.short_field}` of {stray.resource}"
    return CheckResult(check=CHECK, outcome="not run", detail=f"{unexplained}, and no model is set up to rule on it.")


def rule(
    reason: Annotated[
        Reason,
        Field(
            description="At most 3 short sentences for the reviewer: the cause, what the change does to it, any risk. "
            "If it is wrong, what a right change would do."
        ),
    ],
    ruling: Literal["sound", "stopgap", "wrong", "unsure"],
) -> Conclusion:
    """Give your ruling, and end. `sound`: it cures the cause and keeps the intent. `stopgap`: it safely ends the
    outage, but takes the wanted change back or only buys time. `wrong`: it must not be merged. `unsure`: that
    turns on a fact that you cannot see; name it."""
    match ruling:
        case "sound":
            return Conclusion(CheckResult(check=CHECK, outcome="passed", detail=reason))
        case "stopgap":
            return Conclusion(CheckResult(check=CHECK, outcome="passed", detail=f"Only a stopgap. {reason}"))
        case "wrong":
            return Conclusion(CheckResult(check=CHECK, outcome="failed", detail=reason))
        case "unsure":
            return Conclusion(
                CheckResult(check=CHECK, outcome="inconclusive", detail=f"The judge cannot tell. {reason}")
            )
