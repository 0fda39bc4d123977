import pytest

from bot.adapters.claude import Claude
from bot.adapters.git import git
from bot.adapters.local_forge import LocalForge
from bot.agents.deployer import Errand
from bot.agents.records import Records
from bot.deployment.draft import Draft
from bot.deployment.notes import Notes
from bot.diagnosis.redaction import Redactor
from bot.domain.candidates import CheckResult, Verdict
from bot.domain.errors import PermanentError
from bot.domain.forge import ThreadRef
from bot.knowledge.architecture.codebase import Disk
from bot.phases.deploy import Deployment
from lab.github import GitHubStandIn
from tests.scripted_model import ScriptedModel, calls
from tests.understand.scripts import describe, summarise

CANARY = "Zq8canary41xx"
SOURCE = {
    "compose.yaml": f"services: {{web: {{build: ., ports: ['80'], environment: [A=one, TOKEN={CANARY}]}}}}",
    "Dockerfile": "FROM python:3.12",
    "main.py": "import os\nos.environ['REGION']\n",
}
WEB = "workloads/web.yaml"
PASSED = [CheckResult(check="Rehearsal", outcome="passed", detail="Well.", proves=True)]
FAILED = [CheckResult(check="Rehearsal", outcome="failed", detail="It crashes.", log="KeyError: 'REGION'")]


def edit(old="value: one", new="value: two", path=WEB):
    return "edit_draft", {"path": path, "old": old, "new": new}


def submit(*routes):
    checks = [{"name": "It answers", "steps": [{"http": f"GET web{route}"}]} for route in routes]
    return "submit", {"changes": ["Set A."], "supply": ["The real region."], "checks": checks, "settled": [1]}


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server
        assert server.violations == []


@pytest.fixture
def deployer(model):
    return model.roles["deployer"]


@pytest.fixture
def run(project, bench, model, tmp_path):
    def run(*rehearsals):
        files, rows = project.draft(None, SOURCE).files, iter(rehearsals)
        source = Disk(project.root, lambda: SOURCE)
        errand = Errand(Draft(files, [], Notes(), {}, []), bench(files), source, Redactor(), None, ())
        return Deployment(
            errand, Claude("scripted", "none", model.url), lambda *_: list(next(rows)), Records(tmp_path)
        ).run()

    return run


@pytest.fixture
def clone(project, model, monkeypatch, tmp_path, bench):
    """On the local forge, with no cluster."""
    project.write(SOURCE)
    for command in ("init -b main", "add .", "commit -m Start", "remote add origin https://git.example.com/acme/shop"):
        git(project.root, *command.split())
    settings = {"SDO_FORGE": "local", "SDO_FORGE_URL": project.root, "SDO_CACHE": tmp_path / "cache"}
    for name, value in (settings | {"KUBECONFIG": tmp_path / "none", "ANTHROPIC_BASE_URL": model.url}).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("SDO_POOL_KUBECONFIG", raising=False)
    return project


def test_a_failed_rehearsal_goes_back_to_a_fresh_agent_with_its_log(run, deployer):
    deployer.script = [calls(submit("/")), calls(edit(), submit())]
    outcome = run(FAILED, PASSED)
    assert (outcome.rehearsals, outcome.cost.model_calls, list(outcome.checks)) == (2, 2, ["It answers"])
    assert "KeyError: 'REGION'" in deployer.briefs[1]
    assert "value: two" in outcome.files[WEB]
    assert Verdict(commit="", results=outcome.results).level == "verified"


def test_the_budget_of_attempts_ends_it(run, deployer):
    deployer.script = [calls(submit())]
    outcome = run(*[FAILED] * 5)
    assert (outcome.rehearsals, outcome.has_failed) == (3, True)


def test_a_check_that_the_agent_rewrote_verifies_nothing(run, deployer):
    deployer.script = [calls(submit("/orders")), calls(submit("/"))]
    assert Verdict(commit="", results=run(FAILED, PASSED).results).level == "unverified"


def test_taking_out_the_workload_that_failed_verifies_nothing(run, deployer, monkeypatch):
    monkeypatch.setitem(SOURCE, "compose.yaml", "services: {web: {build: ., ports: ['80']}, worker: {build: .}}")
    deployer.script = [calls(submit("/")), calls(edit("- workloads/worker.yaml\n", "", "kustomization.yaml"), submit())]
    verdict = Verdict(commit="", results=run(FAILED, PASSED).results)
    assert (verdict.level, "took out worker" in verdict.summary) == ("unverified", True)


@pytest.mark.parametrize(
    ("call", "answer"),
    [
        (edit("allowPrivilegeEscalation: false", "privileged: true"), "`privilege-added` refuses"),
        (edit("targetPort: tcp-80", "targetPort: http"), "References"),
        (edit("- workloads/web.yaml", "- ../elsewhere", "kustomization.yaml"), "no file of the draft"),
        (edit("value: one", f"value: postgres://u:{CANARY}@db"), "looks like a secret"),
        (("write_draft", {"path": "../main.py", "text": "x"}), "You may write"),
        (edit("namespace: shop", "namespace: other", "argocd/application.yaml"), "You may write"),
    ],
)
def test_a_harmful_edit_is_refused_and_the_draft_is_rehearsed_without_it(run, deployer, project, call, answer):
    deployer.script = [calls(call, submit()), calls(("give_up", {"diagnosis": "It cannot be done."}))]
    outcome = run(PASSED)
    assert answer in "".join(deployer.results)
    assert (outcome.files, outcome.remark) == (project.files, "The agent gave up: It cannot be done.")


@pytest.mark.parametrize("summary", [True, False])
def test_with_no_pool_the_pull_request_is_unverified_and_lists_what_to_supply(clone, model, deployer, summary):
    deployer.script = [calls(("read_file", {"path": "compose.yaml"})), calls(edit(), submit("/"))]
    report = clone.sdo(*([] if summary else ["--no-summary"]))
    assert (report["verdict"], report["attempts"], report["deployer_calls"]) == ("unverified", 0, 2)
    assert ("not set here:** `REGION`" in deployer.briefs[0]) == bool(model.roles["explorer"].requests) == summary
    body = (clone.root / ".git/sdo/1/thread.md").read_text()
    assert all(text in body for text in ("No rehearsal was possible", "`shop-secrets`", "The real region.", "Set A."))
    assert ("Your registry" in deployer.briefs[0], "Your registry" in body) == (True, False)
    history = git(clone.root, "log", "-p", "--all", "^main").stdout.decode()
    assert "value: two" in history
    assert CANARY not in history + body + str([role.requests for role in model.roles.values()])


def test_another_run_updates_the_pull_request_until_a_person_commits_to_it(clone, deployer):
    assert "No model" in clone.sdo("--no-model")["remark"]
    git(clone.root, "commit", "--allow-empty", "-m", "Go on")
    deployer.script = [calls(edit(), submit())]
    assert (clone.sdo("--no-summary")["outcome"], clone.report["pull_request"]) == ("proposed", 1)
    git(clone.root, "switch", "sdo/deploy/shop")
    assert "value: two" in (clone.root / "deploy" / WEB).read_text()
    git(clone.root, "commit", "--allow-empty", "-m", "Mine", "--author", "Dev <dev@example.com>")
    git(clone.root, "switch", "main")
    assert (clone.sdo()["outcome"], len(deployer.requests)) == ("exists", 1)


def test_a_closed_proposal_is_repeated_only_for_a_new_commit(clone):
    clone.sdo("--no-model")
    LocalForge(clone.root).close(ThreadRef(repository="acme/shop", kind="pull", number=1))
    assert clone.sdo("--no-model")["outcome"] == "exists"
    git(clone.root, "commit", "--allow-empty", "-m", "Go on")
    assert clone.sdo("--no-model")["pull_request"] == 2
    git(clone.root, "commit", "--allow-empty", "-m", "Go further")
    assert clone.sdo("--no-model")["pull_request"] == 2


def test_a_folder_in_use_is_not_proposed_over(clone):
    with pytest.raises(PermanentError, match="already has files"):
        clone.sdo("--into", "main.py")


def test_a_home_repository_gives_the_policies_and_gets_the_pages(clone, model, deployer, tmp_path, monkeypatch):
    home = tmp_path / "home"
    (home / "policies").mkdir(parents=True)
    (home / "policies/limits.yaml").write_text("steps: 1\nattempts: 1\n")
    for command in ("init -b main", "add .", "commit -m Start"):
        git(home, *command.split())
    deployer.script = [calls(("read_file", {"path": "main.py"}))]
    notes = describe("web", file="main.py")
    model.roles["explorer"].script = [calls(notes, summarise())]
    with GitHubStandIn(tmp_path / "github") as github:
        for name, folder in (("acme/shop", clone.root), ("acme/home", home)):
            git(folder, "push", github.create_repository(name), "main")
        settings = {"FORGE": "github", "FORGE_URL": github.url, "FORGE_TOKEN": github.token("sdo"), "HOME": "acme/home"}
        for name, value in settings.items():
            monkeypatch.setenv(f"SDO_{name}", value)
        assert clone.sdo()["deployer_calls"] == 1
        (manifests,), (pages,) = (github.person("dev", name).pulls() for name in ("acme/shop", "acme/home"))
    assert manifests["html_url"] in pages["body"]
    folders = [
        {
            path.split("/")[0]
            for path in git(each, "diff", "--name-only", "main", "sdo/deploy/shop").stdout.decode().split()
        }
        for each in (tmp_path / "github/acme/shop.git", tmp_path / "github/acme/home.git")
    ]
    assert folders == [{"deploy"}, {"kb"}]


def test_nothing_is_spent_or_proposed_while_the_policies_pause_it(clone, deployer):
    clone.write({"policies/applications.yaml": "paused: true\n"})
    for command in ("add .", "commit -m Pause"):
        git(clone.root, *command.split())
    with pytest.raises(PermanentError, match="paused"):
        clone.sdo()
    assert deployer.requests == []
