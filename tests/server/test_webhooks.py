import hmac
from unittest.mock import Mock, call
from urllib.parse import urlencode

import pytest
from fastapi.testclient import TestClient

from bot.server.webhooks import LARGEST_BODY, Listener, create_app

SECRET = "made-up"
PUSH = b'{"repository": {"full_name": "team/shop"}}'
SHOP = b'{"namespace": "argocd", "name": "shop"}'
ALERT = b'{"version": "4", "alerts": [{"status": "firing", "labels": {"alertname": "Slow"}, "annotations": {}}]}'


def send(route, body, *, signed_with=SECRET, secret=SECRET):
    """The status, and what the listener heard."""
    listener, headers = Mock(Listener), {}
    if signed_with is not None:
        headers = {
            "Authorization": f"Bearer {signed_with}".encode(),
            "X-Hub-Signature-256": b"sha256=" + hmac.new(signed_with.encode(), body, "sha256").hexdigest().encode(),
        }
    response = TestClient(create_app(listener, secret)).post(f"/webhooks/{route}", content=body, headers=headers)
    return response.status_code, listener.mock_calls


@pytest.mark.parametrize(("body", "namespace"), [(SHOP, "argocd"), (b'{"name": "shop"}', None)])
def test_argo_cd_names_an_application(body, namespace):
    assert send("argocd", body) == (202, [call.application_changed(namespace, "shop")])


@pytest.mark.parametrize("body", [PUSH, urlencode({"payload": PUSH}).encode()])
def test_a_forge_names_a_repository_in_json_or_in_a_form(body):
    assert send("forge", body) == (202, [call.repository_changed("team/shop")])


@pytest.mark.parametrize("body", [b'{"zen": "ping"}', b"[]", b'{"repository": {"full_name": 7}}'])
def test_an_event_about_no_repository_is_accepted_and_ignored(body):
    assert send("forge", body) == (202, [])


@pytest.mark.parametrize("body", [b"[]", b"{}", b'{"name": 7}', b'{"name": "shop", "namespace": []}'])
def test_argo_cd_must_name_an_application(body):
    assert send("argocd", body) == (400, [])


def test_alertmanager_brings_alerts():
    status, (heard,) = send("alertmanager", ALERT)
    assert (status, heard.args[0].alerts[0].labels) == (202, {"alertname": "Slow"})


@pytest.mark.parametrize("body", [SHOP, ALERT.replace(b"firing", b"odd"), ALERT.replace(b'"Slow"', b"[]")])
def test_what_is_not_alertmanagers_payload_is_refused(body):
    assert send("alertmanager", body) == (400, [])


@pytest.mark.parametrize(("route", "body"), [("argocd", SHOP), ("forge", PUSH), ("alertmanager", ALERT)])
class TestEveryRoute:
    @pytest.mark.parametrize("wrong", [None, "", "made-u", "mäde-up"])
    def test_refuses_a_sender_without_the_secret(self, route, body, wrong):
        assert send(route, body, signed_with=wrong) == (401, [])

    @pytest.mark.parametrize("unset", [None, ""])
    def test_refuses_everyone_while_no_secret_is_set(self, route, body, unset):
        assert send(route, body, signed_with="", secret=unset) == (403, [])

    def test_takes_bodies_up_to_the_limit(self, route, body):
        assert send(route, body.ljust(LARGEST_BODY))[0] == 202
        assert send(route, body.ljust(LARGEST_BODY + 1)) == (413, [])

    @pytest.mark.parametrize("start", [b"x", b"\xff", b"payload=", b"[" * 100_000], ids=len)
    def test_refuses_what_is_not_json(self, route, body, start):
        assert send(route, start + body[:-1]) == (400, [])


def test_health_needs_no_secret():
    assert TestClient(create_app(Mock(Listener), None)).get("/healthz").status_code == 200
