from datetime import UTC, datetime
from urllib.parse import parse_qsl

import pytest

from bot.adapters.prometheus import LARGEST_REPLY, Prometheus
from bot.agents.metrics_tools import MetricsTools
from bot.domain.errors import PermanentError, TemporaryError
from tests.scripted_model import calls, escalate

NOW = datetime(2026, 1, 2, 12, tzinfo=UTC)
ROUTE = "/prom/api/v1/query_range"


@pytest.fixture
def prometheus(site):
    return Prometheus(f"http://127.0.0.1:{site.server_port}/prom/", "made-up")


def matrix(*series):
    def route(request):
        form = dict(parse_qsl(request.body))
        start, step = float(form["start"]), int(form["step"])
        result = [
            {"metric": labels, "values": [[start + n * step, str(value)] for n, value in values.items()]}
            for labels, values in series
        ]
        return 200, {"status": "success", "data": {"resultType": "matrix", "result": result}}

    return route


def test_the_highest_series_are_shown_one_to_a_line(site, prometheus):
    idle = [({"namespace": "shop", "pod": f"idle-{n}"}, {0: "NaN", 1: 1}) for n in range(300)]
    site.routes[ROUTE] = matrix(*idle, ({"namespace": "shop", "pod": "cart"}, {10: 1234567, 12: 0.5}))
    lines = MetricsTools(prometheus, lambda: NOW).query_metrics('up{a="b&c"}', 12).splitlines()
    assert lines[:2] == [
        'From 02 Jan 11:48:00 UTC, every 60 s; - is no sample. All have {namespace="shop"}.',
        '{pod="cart"} - - - - - - - - - - 1.235e+06 - 0.5',
    ]
    assert lines[11:] == ["[291 lower series]"]
    assert dict(parse_qsl(site.requests[0].body))["query"] == 'up{a="b&c"}'
    assert site.requests[0].headers["Authorization"] == "Bearer made-up"


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        ((400, {"status": "error", "error": "parse error at char 3"}), PermanentError, "parse error at char 3"),
        ((200, "<html>Sign in</html>"), PermanentError, "not as Prometheus does"),
        ((503, "Service Unavailable"), TemporaryError, "answered 503"),
        ((200, " " * (LARGEST_REPLY + 1)), PermanentError, "too many series"),
    ],
    ids=["query", "login", "outage", "size"],
)
def test_errors_say_what_to_do(site, prometheus, answer, kind, words):
    site.routes[ROUTE] = answer
    with pytest.raises(kind, match=words):
        prometheus.query("up", NOW, NOW, 60)


def test_the_repairer_can_query_and_sees_no_secret(world, model, site, prometheus):
    site.routes[ROUTE] = matrix(({"dsn": "postgres://app:hunter2hunter2@db/shop"}, {12: 7}))
    world.restart(metrics=prometheus)
    model.script = [calls(("query_metrics", {"promql": "db_info"})), calls(escalate())]
    world.break_without_a_commit()
    world.reconcile()
    assert model.results[0].endswith("- 7")
    assert "hunter2" not in model.results[0]
