"""A small hardened application, and a short way to write changes to it."""

from pathlib import Path

from bot.domain.applications import AppKey
from bot.domain.resources import ResourceId
from bot.manifests.paths import descend, with_value
from bot.manifests.yaml import load_all
from bot.policy.differences import Change
from bot.policy.objections import objections
from bot.policy.policies import Policies
from bot.policy.rules import rules_for

KEY = AppKey("argocd", "shop")
SHOP = {ResourceId.of(m, "shop"): m for m in load_all(Path(__file__).with_suffix(".yaml").read_bytes(), "shop.yaml")}
POD, DB_POD = "Deployment/web spec template spec", "Deployment/db spec template spec"
WEB, DB = f"{POD} containers [web]", f"{DB_POD} containers [db]"
MIGRATE = "Job/migrate spec template spec containers [migrate]"


def edited(edits, rendering=SHOP):
    """Each key is `Kind/name` and the steps to a field. None removes, and a pair replaces text."""
    rendering = dict(rendering)
    for place, value in edits.items():
        name, *path = place.split()
        id_ = next((id_ for id_ in rendering if str(id_) == name), None)
        if id_ is None:
            kind, _, name = name.partition("/")
            id_ = ResourceId("", kind, "shop", name)
            rendering[id_] = {"kind": kind, "metadata": {"name": name}}
        if isinstance(value, tuple):
            text = descend(rendering[id_], tuple(path))
            assert value[0] in text
            value = text.replace(*value)
        rendering[id_] = with_value(rendering[id_], tuple(path), value)
    return {id_: manifest for id_, manifest in rendering.items() if manifest}


def renamed(old, new, rendering=SHOP):
    id_ = next(id_ for id_ in rendering if str(id_) == old)
    manifest = with_value(rendering[id_], ("metadata", "name"), new)
    return edited({old: None}, rendering) | {id_._replace(name=new): manifest}


def policies(**files):
    return Policies({f"policies/{name}.yaml": text.encode() for name, text in files.items()}.get)


def refusing(before, after, healthy=None, rules="", key=KEY):
    found = objections(*rules_for(policies(rules=rules), key), Change(before, after, healthy))
    assert not [str(objection) for objection in found if objection.error]
    return {objection.rule.text.name for objection in found}
