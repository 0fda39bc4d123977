import pytest

from bot.domain.resources import ResourceId
from bot.manifests.diff import changes, holds, unified, value_at
from bot.manifests.yaml import load_all

WEB = ResourceId("apps", "Deployment", "prod", "web")


def web(text):
    return {WEB: load_all(text, "web")[0]}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("a: {b: 1, c: 2}", "a: {c: 2, b: 3}", [("a.b", 1, 3)]),
        ("a: 1", "a: true", [("a", 1, True)]),
        ("a: [0]", "a: [false]", [("a", [0], [False])]),
        ("a: 1", "a: '1'", [("a", 1, "1")]),
        ("{a: null, b: []}", "{}", []),
        ("{}", "emptyDir: {}", [("emptyDir", None, {})]),
        ("args: [a, b]", "args: [a, c]", [("args", ["a", "b"], ["a", "c"])]),
        ("e: [{name: A, v: 1}, {name: B}]", "e: [{name: B}, {name: A, v: 2}]", [("e[A].v", 1, 2)]),
        ("{}", "e: [{name: A}, {name: B}]", [("e[A]", None, {"name": "A"}), ("e[B]", None, {"name": "B"})]),
        (
            "e: [{name: A, v: 1}, {name: A, v: 2}]",
            "e: [{name: A, v: 1}, {name: A, v: 3}]",
            [("e[1].v", 2, 3)],
        ),
        ("e: [{name: A, v: 1}]", "e: [{name: A, v: 1}, {name: A}]", [("e[1]", None, {"name": "A"})]),
        ("p: [{v: 1}]", "p: [{v: 0}, {v: 1}]", [("p", [{"v": 1}], [{"v": 0}, {"v": 1}])]),
    ],
)
def test_changes_are_the_fields_that_differ(before, after, expected):
    found = changes(web(before), web(after))
    assert [(change.field, change.old, change.new) for change in found] == expected
    assert holds(web(after), found)
    assert not any(holds(web(before), [change]) for change in found)


def test_a_resource_comes_and_goes_as_one_change():
    [added], [removed] = changes({}, web("a: 1")), changes(web("a: 1"), {})
    assert (added.path, added.old, added.new) == ((), None, {"a": 1})
    assert (removed.path, removed.old, removed.new) == ((), {"a": 1}, None)


def test_an_absent_field_is_none():
    rendering = web("e: [{name: A, v: 1}]")
    assert value_at(rendering, WEB, ("e", "[A]", "v")) == 1
    assert value_at(rendering, WEB, ("e", "[B]", "v")) is None
    assert value_at(rendering, WEB, ("e", "[A]", "v", "deeper")) is None
    assert value_at({}, WEB, ()) is None


def test_the_unified_diff_ignores_moved_keys():
    assert unified(web("{b: 1, a: 1}"), web("{a: 1, b: 2}")) == (
        "--- Deployment/web\n+++ Deployment/web\n@@ -1,2 +1,2 @@\n a: 1\n-b: 1\n+b: 2\n"
    )
    assert unified(web("{b: 1, a: 1}"), web("{a: 1, b: 1}")) == ""
    assert unified({}, web("a: 1")) == "--- /dev/null\n+++ Deployment/web\n@@ -0,0 +1 @@\n+a: 1\n"


def generated(name, level, reference=None):
    config = {"metadata": {"name": name}, "data": {"level": level}}
    return {ResourceId("", "ConfigMap", "prod", name): config, WEB: {"from": reference or name}}


def test_a_generated_config_map_changes_only_in_its_data():
    before, after = generated("env-2456789bcd", "info"), generated("env-fghkmt2456", "debug")
    [change] = changes(before, after)
    assert (change.resource.name, change.field) == ("env", "data.level")
    assert holds(after, [change])
    assert {value_at(after, resource, change.path) for resource in (change.resource, next(iter(after)))} == {"debug"}


def test_a_reference_that_lost_its_hash_is_a_change():
    [change] = changes(generated("env-2456789bcd", "info"), generated("env-2456789bcd", "info", reference="env"))
    assert (change.resource, change.new) == (WEB, "env")


def test_two_config_maps_with_one_stem_stay_apart():
    both = generated("env-2456789bcd", "info") | generated("env-fghkmt2456", "debug")
    assert sum(change.resource.kind == "ConfigMap" for change in changes({}, both)) == 2
