"""A draft while it is worked on, and all that can be said of it without running it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.deployment.draft import APPLICATION, KUSTOMIZATION
from bot.diagnosis.topology.survey import Survey
from bot.domain.applications import AppKey
from bot.domain.candidates import SAFEGUARDS, CheckResult
from bot.domain.errors import PermanentError, RenderError
from bot.domain.ports import Templater
from bot.domain.resources import Rendering
from bot.domain.stages import STAGE_KINDS
from bot.domain.values import dig
from bot.manifests.identity import by_identity
from bot.manifests.local import NAMESPACE, local_sources
from bot.manifests.tools.directory import manifests_of
from bot.manifests.yaml import load_all
from bot.policy.differences import Change
from bot.policy.objections import objections
from bot.policy.policies import Policies
from bot.policy.rules import rules_for
from bot.rehearsal.stand_ins import used_by
from bot.reports.templating import count

# Others would let Kustomize fetch from elsewhere, or move the application.
_KUSTOMIZE_FIELDS = ("apiVersion", "kind", "labels", "resources", "configMapGenerator", "images")
KINDS = sorted({*STAGE_KINDS, "CronJob"} - {"Secret", "Pod"})


def secrets_of(files: Mapping[str, str]) -> dict[str, list[str]]:
    """The Secrets that the manifests read, with their keys."""
    listed = (path for path in _resources(files) if path in files)
    manifests = [manifest for path in listed for manifest in manifests_of(files[path].encode(), path)]
    return {
        name: sorted(keys) for name, keys in sorted(used_by([by_identity(manifests, NAMESPACE)], NAMESPACE).items())
    }


def _resources(files: Mapping[str, str]) -> list[str]:
    listed = [dig(document, "resources") for document in load_all(files.get(KUSTOMIZATION, ""), KUSTOMIZATION)]
    return [str(path) for each in listed if isinstance(each, list) for path in each]


class Bench:
    def __init__(self, files: Mapping[str, str], key: AppKey, templater: Templater, policies: Policies) -> None:
        self.files, self.key, self.policies, self._templater = dict(files), key, policies, templater
        self.first = self.render()

    def render(self) -> Rendering:
        self._require_own_files()
        with self._on_disk() as folder, local_sources(folder, self._templater) as files:
            return {id_._replace(namespace=self.key.name): manifest for id_, manifest in files.render().items()}

    def examine(self) -> list[CheckResult]:
        try:
            rendering = self.render()
        except PermanentError as error:
            return [CheckResult(check="Renders", outcome="failed", detail=str(error))]
        with self._on_disk() as folder:
            remarks = [each for each in Survey(folder, (), self._templater).remarks if each.severity == "error"]
        # What the project's own authors chose, such as a tag that moves, is for them to decide.
        unedited = {id_: each for id_, each in rendering.items() if self.first.get(id_) == each}
        inherited, objected = self._objections(unedited, self.first), self._objections({}, rendering)
        refused = [each for each in self._objections(unedited, rendering) if each not in inherited]
        refused += (f"{id_}: write only {', '.join(KINDS)}." for id_ in rendering if id_.kind not in KINDS)
        refused += (
            f"{id_} names a namespace." for id_, each in rendering.items() if dig(each, "metadata", "namespace")
        )
        policy = _result(SAFEGUARDS, refused, "No rule objects.")
        if objected and not refused:
            policy = policy.but(
                outcome="inconclusive",
                detail=f"This comes from the project itself, and is for you to decide: {' '.join(objected)}",
            )
        return [
            _result("Renders", [], f"Kustomize gives {count(len(rendering), 'resource')}."),
            _result("References", [f"{each.resource}: {each.message}." for each in remarks], "None is broken."),
            policy,
        ]

    def _objections(self, before: Rendering, after: Rendering) -> list[str]:
        return list(map(str, objections(*rules_for(self.policies, self.key), Change(before, after))))

    def _require_own_files(self) -> None:
        documents = load_all(self.files.get(KUSTOMIZATION, ""), KUSTOMIZATION)
        if len(documents) != 1 or not isinstance(documents[0], dict) or documents[0].keys() - set(_KUSTOMIZE_FIELDS):
            raise RenderError(f"expected one document, with only {', '.join(_KUSTOMIZE_FIELDS)}", KUSTOMIZATION)
        named = _resources(self.files)
        with suppress(AttributeError, TypeError):  # Kustomize says what is wrong with their form.
            for generator in documents[0].get("configMapGenerator") or ():
                named += (path.rpartition("=")[2] for key in ("files", "envs") for path in generator.get(key) or ())
        if missing := [path for path in named if path not in self.files or path == APPLICATION]:
            raise RenderError(f"{missing[0]} is no file of the draft", KUSTOMIZATION)

    @contextmanager
    def _on_disk(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="sdo-deploy-") as scratch:
            folder = Path(scratch).resolve()
            for path, text in self.files.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(text, encoding="utf-8", errors="replace")
            yield folder


def _result(check: str, problems: list[str], otherwise: str) -> CheckResult:
    return CheckResult(check=check, outcome="failed" if problems else "passed", detail=" ".join(problems) or otherwise)
