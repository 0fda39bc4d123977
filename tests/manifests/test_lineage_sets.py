import pytest

from bot.domain.errors import RenderError, UnsupportedSourceError
from bot.domain.resources import ResourceId
from bot.manifests.lineage import Lineage
from bot.manifests.lineage_overrides import overrides
from tests.manifests.monorepo import URL, application

FOLDERS = {"git": {"directories": [{"path": "teams/*"}]}}


def source(values):
    return {"repoURL": URL, "targetRevision": "main", "path": "chart", "helm": {"values": values}}


def listing(*elements):
    return {"list": {"elements": list(elements)}}


def parent(values, generator=FOLDERS, name="web-{{ .env }}", **spec):
    template = {"metadata": {"name": name}, "spec": {"source": source(values), "destination": {"namespace": "prod"}}}
    manifest = {"spec": {"generators": [generator], "template": template, **spec}}
    return {ResourceId("argoproj.io", "ApplicationSet", "argocd", "all"): manifest}


def live(values):
    return application("web-eu-west", source(values), generator="all")


def values_at(lineage, rendering):
    return lineage.at(rendering).sources[0].helm["values"]


@pytest.mark.parametrize("placeholder", ["{{size.gb}}", "{{ .size.gb }}"])
def test_the_element_of_a_list_is_read(placeholder):
    def sized(gb):
        elements = listing({"env": "us", "size": {"gb": 9}}, {"env": "eu-west", "size": {"gb": gb}})
        return parent(f"size: {placeholder}", {"matrix": {"generators": [FOLDERS, elements]}})

    assert values_at(Lineage(live("size: 1"), sized(1), []), sized(2)) == "size: 2"


def test_other_parameters_are_what_the_live_application_shows():
    lineage = Lineage(live("tag: 1\nteam: CART"), parent("tag: 1\nteam: {{ .path.basename | upper }}"), [])
    edited = parent("owner: {{.path.basename | upper}}\nregion: {{ .env }}")
    assert values_at(lineage, edited) == "owner: CART\nregion: eu-west"


def test_a_text_that_splits_in_two_ways_holds_only_as_a_whole():
    lineage = Lineage(live("tag: 1"), parent("tag: 1", name="{{app}}-{{env}}"), [])
    assert values_at(lineage, parent("tag: 2", name="{{app}}-{{env}}")) == "tag: 2"
    with pytest.raises(UnsupportedSourceError, match=r"cannot tell the value of \{\{env"):
        lineage.at(parent("tag: {{env}}", name="{{app}}-{{env}}"))


@pytest.mark.parametrize(
    ("edited", "error", "cause"),
    [
        (
            parent("tier: {{ .tier | upper }}", listing({"env": "eu-west", "tier": "b"})),
            UnsupportedSourceError,
            "upper",
        ),
        (parent("{{ if .tier }}a: b{{ end }}", listing({"env": "eu-west"})), UnsupportedSourceError, "if .tier"),
        (parent("", listing({"env": "eu-west"}), templatePatch="spec: {source: {}}"), UnsupportedSourceError, "Patch"),
        (parent("", listing({"env": "us"})), RenderError, "no element of its list gives web-eu-west"),
    ],
)
def test_what_cannot_be_told_is_refused_by_name(edited, error, cause):
    deployed = parent("tier: {{ .tier | upper }}", listing({"env": "eu-west", "tier": "a"}))
    with pytest.raises(error, match=cause):
        Lineage(live("tier: A"), deployed, []).at(edited)


def test_an_application_that_its_set_has_not_yet_changed_lags():
    before, after = parent("tag: 1"), parent("tag: 2")
    assert not Lineage(live("tag: 2"), after, [before]).lags
    lagging = Lineage(live("tag: 1"), after, [before])
    assert lagging.lags
    assert values_at(lagging, after) == "tag: 2"


def test_a_set_that_is_not_in_git_is_the_thing_to_edit():
    (override,) = overrides(live("tag: 1"), (), {0})
    assert override.unset_command == "kubectl edit applicationset all --namespace argocd"


def test_many_parameters_that_do_not_fit_are_refused_without_trying_every_split():
    crowded = "".join(f"{{{{p{number}}}}}" for number in range(50)) + "!"
    with pytest.raises(UnsupportedSourceError, match="p0"):
        Lineage(live("a" * 500), parent(crowded), [])
