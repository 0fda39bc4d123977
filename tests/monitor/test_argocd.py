from copy import deepcopy
from datetime import UTC, datetime

import pytest

from bot.adapters.argocd import parse_application
from bot.domain.resources import ResourceId

TIME = "2027-01-02T17:53:40Z"
HOOK = {"group": "batch", "kind": "Job", "namespace": "shop", "name": "migrate"}
SERVICE = {"kind": "Service", "namespace": "shop", "name": "web"}
APPLICATION = {
    "metadata": {"namespace": "argocd", "name": "shop"},
    "spec": {
        "project": "retail",
        "destination": {"server": "https://kubernetes.default.svc", "namespace": "shop"},
        "sources": [
            {"repoURL": "https://charts.example.com", "chart": "shop", "targetRevision": 1.2, "helm": {}},
            {"repoURL": "git@example.com:dev/shop.git", "ref": "values"},
        ],
        "syncPolicy": {"automated": {"enabled": True}},
    },
    "status": {
        "health": {"status": "Degraded", "lastTransitionTime": TIME},
        "sync": {"status": "OutOfSync", "revisions": ["1.2", "bbb"]},
        "conditions": [{"type": "SyncError", "message": "failed", "lastTransitionTime": TIME}],
        "history": [{"revisions": ["1.2", "aaa"], "deployedAt": TIME}],
        "resources": [SERVICE],
        "operationState": {
            "phase": "Failed",
            "retryCount": 2,
            "startedAt": TIME,
            "syncResult": {
                "revision": "",
                "revisions": ["1.2", "bbb"],
                "resources": [SERVICE, HOOK | {"status": "Synced", "hookPhase": "Failed", "message": "backoff"}],
            },
        },
    },
}


def with_spec(**spec):
    return {"metadata": APPLICATION["metadata"], "spec": spec}


def paths(node, path):
    yield path
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from paths(node[key], (*path, key))


def test_an_application_with_two_sources_and_a_failed_hook_is_read_whole():
    app = parse_application(APPLICATION)

    assert [(s.repository, s.target_revision) for s in app.sources] == [(None, "1.2"), ("dev/shop", "HEAD")]
    assert (app.health, app.health_since) == ("Degraded", datetime(2027, 1, 2, 17, 53, 40, tzinfo=UTC))
    assert (app.revisions, app.history[0].revisions) == (("1.2", "bbb"), ("1.2", "aaa"))
    assert app.resources == (ResourceId("", **SERVICE), ResourceId(**HOOK))
    assert (app.operation.retries, app.operation.failures) == (2, ((ResourceId(**HOOK), "backoff"),))


def test_an_application_that_argo_cd_has_not_looked_at_is_unknown():
    app = parse_application(with_spec(source={"repoURL": "https://example.com/dev/shop", "path": "."}))

    assert (app.health, app.sync, app.operation, app.revisions) == ("Unknown", "Unknown", None, ())
    assert app.sources[0].path == "."


@pytest.mark.parametrize("odd", [None, "", "text", 7, True, [], [None, 7], {}, {"type": []}])
def test_no_odd_value_in_any_field_makes_an_application_unreadable(odd):
    for *parents, key in (path for part in ("spec", "status") for path in paths(APPLICATION[part], (part,))):
        holder = item = deepcopy(APPLICATION)
        for parent in parents:
            holder = holder[parent]
        holder[key] = odd

        assert parse_application(item).key.name == "shop"


@pytest.mark.parametrize(
    ("automated", "expected"), [(None, False), ({}, True), ({"enabled": None}, True), ({"enabled": False}, False)]
)
def test_auto_sync_is_on_unless_absent_or_disabled(automated, expected):
    assert parse_application(with_spec(syncPolicy={"automated": automated})).auto_sync is expected


@pytest.mark.parametrize(
    ("destination", "expected"),
    [
        ({"server": "https://kubernetes.default.svc:443/"}, True),
        ({"server": "https://own.example.com"}, True),
        ({"name": "in-cluster"}, True),
        ({"server": "https://other.example.com"}, False),
        ({"name": "other"}, False),
    ],
)
def test_only_the_cluster_that_is_read_is_local(destination, expected):
    assert parse_application(with_spec(destination=destination), "https://own.example.com:443").local is expected


def test_a_self_heal_names_what_had_drifted():
    item = deepcopy(APPLICATION)
    request = {"autoHealAttemptsCount": 4, "resources": [{"kind": "Service", "name": "web"}]}
    item["status"]["operationState"]["operation"] = {"sync": request}
    operation = parse_application(item).operation
    assert (operation.heals, operation.only) == (4, (ResourceId("", "Service", "shop", "web"),))
