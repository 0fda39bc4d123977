"""Tracing in real checkouts, where some files belong to other applications and some cannot be written."""

import pytest

from bot.domain.resources import FieldChange
from bot.manifests.trace import Tracer
from tests.manifests.monorepo import CHART, Monorepo, application
from tests.manifests.test_lineage import composed, declare, family, web


@pytest.fixture
def fleet(repo):
    with Monorepo(repo) as monorepo:
        yield monorepo


def edited(workspace, key, new, **options):
    (resource,) = workspace.render()
    change = FieldChange(resource=resource, path=("data", key), old=None, new=new)
    return Tracer(workspace, lambda path: path.startswith("chart/")).edit(change, **options)


def test_a_pinned_chart_is_overridden_in_the_values_of_another_source(fleet):
    fleet.commit(CHART | {"env/dev.yaml": "colour: red\n", "env/prod.yaml": "colour: red\n"})
    fleet.git("tag", "v1")
    chart = {"path": "chart", "targetRevision": "v1", "helm": {"valueFiles": ["$values/env/prod.yaml"]}}
    workspace = fleet.open(application("web", chart, {"ref": "values"})).workspace()
    assert edited(workspace, "colour", "blue") == {"dev-fleet@main/env/prod.yaml": "colour: blue\n"}
    assert edited(workspace, "size", "big") == {"dev-fleet@main/env/prod.yaml": "colour: red\nsize: big\n"}


def test_the_own_application_is_found_among_its_siblings(fleet):
    source = web("colour: red\n")
    siblings = {path: text for name in "abcdefg" for path, text in declare(source, name).items()}
    commit = fleet.commit(CHART | siblings | declare(source))
    app = composed(*family(source, (commit, 1)))
    workspace = fleet.open(app).workspace()
    assert edited(workspace, "colour", "blue") == declare(web("colour: blue\n"))
    assert edited(workspace, "size", "big", narrow=True) == declare(web("colour: red\nsize: big\n"))
