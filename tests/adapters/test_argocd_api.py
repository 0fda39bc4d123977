import json
from threading import Thread

import pytest

from bot.adapters.argocd_api import ArgoCdApi
from bot.adapters.argocd_evidence import ArgoCdEvidence
from bot.adapters.kubernetes import LOG_BYTES
from bot.domain.errors import PermanentError, RenderError, SdoError, TemporaryError
from tests.forges.canned import HANG_UP, CannedServer
from tests.manifests.monorepo import application


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (HANG_UP, None, TemporaryError),
        (502, b"<html>", TemporaryError),
        (429, b"Slow down", TemporaryError),
        (500, {"message": "rpc error: code = Unavailable desc = no repo server"}, TemporaryError),
        (500, {"message": "rpc error: code = Unknown desc = plugin exited with 1"}, RenderError),
        (401, {"message": "token has expired"}, PermanentError),
        (200, b"<html>Sign in", PermanentError),
    ],
)
def test_a_failure_is_classified_by_what_to_do_next(status, body, error):
    with CannedServer() as server:
        server.reply(status, body)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with pytest.raises(SdoError) as caught:
            ArgoCdApi(server.url, "token").manifests(application("web", {"path": "."}), ("main",))
        server.shutdown()
    assert caught.type is error


def test_a_container_that_the_kubelet_has_collected_has_an_empty_log():
    with CannedServer() as server:
        server.reply(500, {"error": {"message": 'parsing time "unable" as "2006-01-02T15:04:05.999999999Z07:00"'}})
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        evidence = ArgoCdEvidence(ArgoCdApi(server.url, "token"), application("web", {"path": "."}))
        assert evidence.logs("web", "web-1", "web", previous=True) == ""
        server.shutdown()


def test_a_log_is_read_only_up_to_the_limit_and_in_whole_lines():
    line = "x" * 10_000
    with CannedServer() as server:
        server.reply(200, f"{json.dumps({'result': {'content': line}})}\n".encode() * 1000)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        evidence = ArgoCdEvidence(ArgoCdApi(server.url, "token"), application("web", {"path": "."}))
        log = evidence.logs("web", "web-1", "web", previous=False)
        server.shutdown()
    assert set(log.splitlines()) == {line}
    assert 0.9 * LOG_BYTES < len(log) <= LOG_BYTES
