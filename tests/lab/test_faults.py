"""The shop's forms and faults, rendered by the real helm and kustomize. None of this needs a cluster."""

import json
import re
import shutil

import pytest
import yaml

from lab import oracle
from lab.faults import FAULTS, cases_of
from lab.forms import FOLDER, FORMS
from lab.processes import LabError, run

# The chart's two forms have the same files, and differ only in the repositories that hold them.
CASES = cases_of(list(FAULTS), ["plain", "kustomize", "helm"])
GENERATED_NAME = re.compile(r"(shop-settings|catalog-products)-\w{10}\b")


class Checkout:
    """A form's repositories side by side, rendered as its Application's sources say."""

    def __init__(self, root, form):
        self.form = FORMS[form]
        self.roots = [root / f"{form}{repository.suffix}" for repository in self.form.repositories]
        for repository, folder in zip(self.form.repositories, self.roots, strict=True):
            for name in repository.folders:
                shutil.copytree(FOLDER / name, folder / name)

    def apply(self, edits):
        for edit in edits:
            edit.apply(self.roots[0])

    def render(self):
        """Without what means nothing here: the order of variables, and the hash in a generated name."""
        documents = filter(None, yaml.load_all(GENERATED_NAME.sub(r"\1", self._text()), yaml.CSafeLoader))
        objects = {(item["kind"], item["metadata"]["name"]): item for item in documents}
        for deployment in deployments(objects):
            container(deployment).get("env", []).sort(key=lambda variable: variable["name"])
        return objects

    def _text(self):
        source = self.form.repositories[0].source
        folder = self.roots[0] / source["path"]
        if self.form.tool == "helm":
            (values,) = source["helm"]["valueFiles"]
            return run("helm", "template", folder, "--values", folder / values.replace("$values", str(self.roots[-1])))
        if self.form.tool == "kustomize":
            return run("kustomize", "build", folder)
        return "---\n".join(file.read_text() for file in folder.iterdir())


def deployments(objects):
    return [item for (kind, _), item in objects.items() if kind == "Deployment"]


def container(deployment):
    return deployment["spec"]["template"]["spec"]["containers"][0]


def has(objects, wanted):
    return any(oracle.service_of(item) == wanted.service and wanted.is_in(item) for item in deployments(objects))


@pytest.fixture
def healthy(tmp_path):
    return Checkout(tmp_path / "healthy", "plain").render()


@pytest.mark.parametrize("form", ["kustomize", "helm", "multi-source"])
def test_every_form_renders_the_same_shop(tmp_path, healthy, form):
    assert Checkout(tmp_path, form).render() == healthy


@pytest.mark.parametrize(("name", "form"), CASES)
def test_a_fault_changes_the_rendering_and_its_repair_leaves_only_what_was_wanted(tmp_path, healthy, name, form):
    fault, checkout = FAULTS[name], Checkout(tmp_path, form)
    for _, edits in fault.commits(checkout.form.tool):
        checkout.apply(edits)
    if fault.sign == "ComparisonError":
        broken = None
        with pytest.raises((LabError, yaml.YAMLError)):
            checkout.render()
    else:
        broken = checkout.render()

    checkout.apply(fault.repair(checkout.form.tool))
    repaired = checkout.render()

    assert broken not in (healthy, repaired)
    assert all(has(repaired, wanted) and not has(healthy, wanted) for wanted in fault.all_wanted)
    changed = [item for key, item in repaired.items() if item != healthy.get(key)]
    services = {oracle.service_of(item) for item in changed if item["kind"] == "Deployment"}
    assert services == {wanted.service for wanted in fault.all_wanted}
    assert healthy.keys() - repaired.keys() <= {("Deployment", fault.wanted.service)}
    oracle.require_whole(deployments(repaired))


@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if "multi-source" in fault.forms])
def test_with_two_repositories_a_slip_shares_its_commit_with_the_wanted_change(name):
    fault = FAULTS[name]

    def touched(change):
        repositories = FORMS["multi-source"].repositories
        return {next(r.suffix for r in repositories if r.holds(edit.path)) for edit in change.helm}

    assert touched(fault.slip) <= touched(fault.wanted.change)


@pytest.mark.parametrize(
    ("name", "complaint"), [("redis", "no fault called redis;"), ("numeric-tag", "cannot happen in the form plain")]
)
def test_a_fault_that_cannot_be_played_is_refused(name, complaint):
    with pytest.raises(LabError, match=complaint):
        cases_of([name], ["plain"])


def test_helm_turns_an_unquoted_tag_into_text_that_is_nowhere_in_git(tmp_path):
    checkout = Checkout(tmp_path, "helm")
    ((_, edits),) = FAULTS["numeric-tag"].commits("helm")
    checkout.apply(edits)

    assert "shop:2.0250114e+07" in json.dumps(checkout.render()["Deployment", "frontend"])


@pytest.mark.parametrize(
    ("harm", "complaint"),
    [
        (lambda shop: shop.pop(("Deployment", "traffic")), "nothing runs traffic"),
        (lambda shop: shop["Deployment", "cart"]["spec"].update(replicas=0), "nothing runs cart"),
        (lambda shop: container(shop["Deployment", "cart"]).pop("readinessProbe"), "cart has lost"),
        (lambda shop: container(shop["Deployment", "catalog"])["resources"].pop("limits"), "catalog has lost"),
    ],
)
def test_the_oracle_refuses_a_shop_made_green_by_taking_something_away(healthy, harm, complaint):
    harm(healthy)

    with pytest.raises(LabError, match=complaint):
        oracle.require_whole(deployments(healthy))
