"""Files that other applications use, and fields that other tools set."""

import json

import pytest

from bot.domain.applications import AppKey
from tests.loop.world import CART
from tests.scripted_model import calls, edit, escalate, propose

MANIFESTS = ("cart", "catalog", "checkout", "config", "frontend", "redis", "traffic")
NEW_IMAGE = (CART, "shop:1.0.0\n          args: [-m, shop.cart]", "shop:1.1.0\n          args: [-m, shop.cart]")
UPDATER = "argocd-image-updater.argoproj.io"


def use_source(world, **source):
    """In every frame, as if it had been recorded so."""
    for name in ("healthy", "broken"):
        frame = getattr(world.recording, name)
        app = frame.application.but(sources=(frame.application.sources[0].but(**source),))
        world.recording = world.recording.but(**{name: frame.but(application=app)})


@pytest.fixture
def overlays(world):
    """The shop and a staging copy, as two overlays of one base."""
    base = json.dumps({"resources": [f"{name}.yaml" for name in MANIFESTS]})
    overlay = "resources:\n  - ../manifests\n"
    files = {
        "manifests/kustomization.yaml": base,
        "prod/kustomization.yaml": overlay,
        "stage/kustomization.yaml": overlay,
    }
    world.commit("Add overlays", files=files)
    use_source(world, path="prod")
    world.settle()

    def fleet():
        app = world.cluster.frame.application
        return [app, app.but(key=AppKey("argocd", "staging"), sources=(app.sources[0].but(path="stage"),))]

    world.cluster.all = fleet


@pytest.mark.usefixtures("overlays")
def test_a_slip_in_a_shared_base_is_undone_there_and_the_others_are_named(world):
    world.mistype_redis()
    world.reconcile()
    (pull,) = world.threads
    assert world.git("diff", "--name-only", f"main...{pull.head}") == CART
    assert "The same fields also change in staging." in world.comments(pull)[0]


@pytest.mark.usefixtures("overlays")
def test_an_edit_that_reaches_further_than_it_says_is_refused(world, model):
    narrow = ("set_field", {"resource": "Deployment/cart", "field": "spec.replicas", "value": 2})
    model.script = [calls(edit(CART, "replicas: 1", "replicas: 2"), propose()), calls(narrow, propose())]
    world.break_without_a_commit()
    world.reconcile()
    (pull,) = world.threads
    assert "It also changes staging" in model.briefs[1]
    assert all(path.startswith("prod/") for path in world.git("diff", "--name-only", f"main...{pull.head}").split())
    assert "None renders differently." in world.comments(pull)[0]


@pytest.mark.parametrize(
    ("author", "annotations", "advice"),
    [
        ("renovate[bot]", {}, r'{"matchPackageNames": ["localhost:5000/shop"], "allowedVersions": "!/^1\\.1\\.0$/"}'),
        ("argocd-image-updater", {}, 'ignoreTags: ["1.1.0"]'),
        (
            "argocd-image-updater",
            {f"{UPDATER}/image-list": "db=redis, app=localhost:5000/shop:~1", f"{UPDATER}/app.ignore-tags": "latest"},
            f"kubectl annotate --overwrite -n argocd application shop {UPDATER}/app.ignore-tags=latest,1.1.0",
        ),
    ],
)
def test_an_undo_of_a_tools_update_says_how_to_keep_it_out(world, author, annotations, advice):
    world.commit("Update the image", NEW_IMAGE)
    world.git("commit", "--amend", "--no-edit", "--no-gpg-sign", f"--author={author} <bot@example.com>")
    world.break_without_a_commit()
    world.change_app(annotations=annotations)
    world.reconcile()
    assert advice in world.threads[0].body


def test_a_persons_update_needs_no_such_advice(world):
    world.commit("Update the image", NEW_IMAGE)
    world.break_without_a_commit()
    world.reconcile()
    assert "Before you merge" not in world.threads[0].body


@pytest.mark.usefixtures("overlays")
def test_an_override_outside_git_gets_its_command_and_no_model_call(world, model):
    model.script = [calls(escalate())]
    use_source(world, path="prod", kustomize={"images": ["localhost:5000/shop:9.9.9"]})
    world.break_without_a_commit("FATAL localhost:5000/shop:9.9.9 is a broken build")
    world.reconcile()
    (issue,) = world.threads
    assert "argocd app unset argocd/shop --kustomize-image localhost:5000/shop" in issue.body
    assert model.requests == []
