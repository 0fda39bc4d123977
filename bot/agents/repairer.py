"""The repair agent: a fresh conversation that ends in a candidate or in a diagnosis for a person."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, StringConstraints

from bot.agents.cluster_tools import ClusterTools
from bot.agents.file_tools import FileTools, page
from bot.agents.loop import Conversation, Run
from bot.agents.records import Records
from bot.agents.tools import Conclusion, Tool, ToolError
from bot.diagnosis.case import Case
from bot.domain.candidates import Candidate
from bot.domain.errors import RenderError
from bot.domain.forge import Comment, Commit
from bot.domain.incidents import Incident
from bot.domain.limits import Limits
from bot.domain.ports import Model
from bot.domain.resources import Rendering
from bot.knowledge.shelf import Shelf
from bot.manifests import yaml
from bot.manifests.diff import unified
from bot.manifests.schema import Schemas
from bot.manifests.workspace import FileError, Workspace
from bot.reports.templating import render

BRIEF_PATHS = 60
BRIEF_FILE_CHARACTERS = 7000
SEARCHED_FILES = 500
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=10, max_length=2000)]


@dataclass(frozen=True)
class Assignment:
    incident: Incident
    case: Case
    workspace: Workspace
    schemas: Schemas
    shelf: Shelf
    records: Records
    remarks: Sequence[Comment]  # From people who may write.


def repair(assignment: Assignment, model: Model, limits: Limits) -> Run:
    """Its conclusion is a Candidate, or the text of a diagnosis."""
    repairer = Repairer(assignment)
    system = render("prompts/repairer.md")
    return Conversation(model, system, repairer.tools, limits, assignment.case.redactor.text).run(repairer.brief())


class Repairer:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment, self._case, self._workspace = assignment, assignment.case, assignment.workspace
        self._files = files = FileTools(self._case, self._workspace)
        cluster = ClusterTools(self._case)
        self._start: Rendering = self._case.comparison.rendering if self._case.comparison else {}
        with suppress(RenderError):
            self._start = self._workspace.render()
        # The same list every time, so that the prompt cache serves every incident.
        self.tools = [
            Tool(function)
            for function in (
                *(cluster.get_live, cluster.get_logs),
                *(files.list_files, files.read_file, files.search, files.show_commit),
                *(self.read_kb, self.read_attempt),
                *(files.edit_file, self.render, self.propose, self.escalate),
            )
        ]

    def read_kb(self, path: str = "") -> str:
        """A page of kb/, the reviewed knowledge about this deployment; without `path`, the list of pages."""
        shelf = self._assignment.shelf
        text = shelf.read(path) if path else None
        if path and text is None:
            raise ToolError(f"There is no page {path}. Call this without `path` for the list.")
        return text or "\n".join(shelf.pages()) or "kb/ holds nothing on this application yet."

    def read_attempt(self, number: int, first_line: int = 1) -> str:
        """The full record of an earlier agent attempt on this incident."""
        record = self._assignment.records.read(number)
        if record is None:
            raise ToolError(f"No record of attempt {number} is kept. The summary in the brief is all there is.")
        # It opens with a brief much like this one's.
        return page(record.partition("</brief>")[2].lstrip(), first_line)

    def render(self, resource: str = "") -> str:
        """Render as Argo CD would, and show how your edits change the manifests, with any schema errors.
        With `resource` (`Kind/name`), show that whole manifest instead."""
        rendering = self._workspace.render()
        masked = self._case.masked(rendering)
        if resource:
            found = [manifest for id_, manifest in masked.items() if resource.lower() in (str(id_).lower(), id_.name)]
            if not found:
                raise ToolError(f"{resource} is not rendered. These are: {', '.join(map(str, masked))}.")
            return "---\n".join(map(yaml.dump, found))
        problems, _ = self._assignment.schemas.new_problems(self._start, rendering)
        diff = unified(self._case.masked(self._start), masked)
        return "\n".join([diff or "The rendered manifests are unchanged.", *(f"Schema error in {p}" for p in problems)])

    def propose(
        self,
        title: Annotated[Words, Field(description="Imperative, under 70 characters, without the application's name")],
        cause: Annotated[Words, Field(description="What broke and the evidence for it, in 1 to 3 sentences")],
        fix: Annotated[Words, Field(description="Why this cures it, and any risk, in 1 to 3 sentences")],
        commit_at_fault: Annotated[str, Field(description="Its sha, if a commit caused this")] = "",
    ) -> Conclusion:
        """Hand your edits to the judge, and end. A reviewer reads these texts next to the diff."""
        patches = self._workspace.patches()
        if not patches:
            raise ToolError("You have changed no file. Edit first, or escalate.")
        self._workspace.render()
        culprit = self._commit(commit_at_fault) if commit_at_fault else None
        return Conclusion(Candidate(title=title, cause=cause, fix=fix, culprit=culprit, patches=patches))

    def escalate(self, diagnosis: Words) -> Conclusion:
        """End with no change, when no safe edit would cure it or none is needed. In a short paragraph, tell
        a person what is wrong, the evidence, and exactly what to do or check next."""
        return Conclusion(diagnosis)

    def brief(self) -> str:
        assignment, sources = self._assignment, self._case.sources
        paths = self._workspace.paths()
        own = [path for path in paths if self._in_a_source(path)]
        return render(
            "prompts/brief.md",
            app=sources.app,
            incident=assignment.incident,
            evidence=self._case.evidence,
            heads=sources.heads,
            resources=list(self._start),
            paths=_tree(paths if len(paths) <= BRIEF_PATHS else own[:BRIEF_PATHS]),
            path_count=len(paths),
            files=self._likely_files(own),
            operations=assignment.shelf.operations(),
            remarks=assignment.remarks,
        )

    def _in_a_source(self, path: str) -> bool:
        checkout, inner = self._workspace.locate(path)
        folders = (self._case.sources.app.sources[index].path for index in checkout.indexes)
        return any(folder in (".", None) or inner.startswith(f"{folder.strip('./')}/") for folder in folders if folder)

    def _likely_files(self, own: Sequence[str]) -> Mapping[str, str]:
        """What the agent would ask for first: the files that define the failing resources, then changed ones."""
        case, manifests = self._case, [path for path in own if path.endswith((".yaml", ".yml"))]
        failing = [symptom.resource for symptom in case.symptoms]
        failing += [suspect.change.resource for suspect in case.comparison.suspects] if case.comparison else []
        texts: dict[str, str] = {}
        changed = [path for path in case.changed_files() if path.endswith((".yaml", ".yml", ".tpl"))]
        for path in [*changed, *manifests][:SEARCHED_FILES]:
            with suppress(FileError):
                texts[path] = self._workspace.read(path) or ""
        defining = [path for id_ in failing for path, text in texts.items() if _defines(text, id_.kind, id_.name)]
        shown, room = {}, BRIEF_FILE_CHARACTERS
        for path in dict.fromkeys([*defining, *changed]):
            if 0 < len(texts.get(path, "")) <= room:
                shown[path] = self._files.visible(path)
                room -= len(shown[path])
        return shown

    def _commit(self, sha: str) -> Commit:
        for checkout in self._case.sources.checkouts:
            full = checkout.repository.resolve(sha) if sha.isalnum() else None
            if full and checkout.repository.is_ancestor(full, checkout.head):
                return checkout.repository.log(full, limit=1)[0]
        raise ToolError(f"{sha} is not a commit on the deployed branch. Leave `commit_at_fault` out if unsure.")


def _defines(text: str, kind: str, name: str) -> bool:
    lines = (rf"^kind:\s*['\"]?{re.escape(kind)}\b", rf"^ {{1,4}}name:\s*['\"]?{re.escape(name)}['\"]?\s*$")
    return all(re.search(line, text, re.MULTILINE) for line in lines)


def _tree(paths: Sequence[str]) -> Mapping[str, list[str]]:
    folders: dict[str, list[str]] = {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        folders.setdefault(folder or ".", []).append(name)
    return folders
