import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.checks import Invariant
from bot.knowledge.checks import LARGEST_FILE, read_checks, with_checks
from bot.policy.user_files import UserFileError
from tests.checks.site import check

PATH = "kb/apps/shop/checks.yaml"
HOME = "checks:\n  - name: Home\n    steps:\n      - http: GET web/\n"
MINE = "- {name: Mine, reason: Because, origin: me, steps: [{tcp: db}]}"
GUARD = Invariant(
    name="Admin needs a token",
    reason="It shows orders.",
    origin="src/admin.py",
    steps=[{"http": "GET web/admin", "expect": {"status": 401}}],
)


def read(text):
    return read_checks(text.encode(), PATH)


def test_values_are_read_as_people_mean_them():
    steps = "      - http: post web:8080/x\n        send: {price: 19.90, zip: 01234, on: true}\n"
    expect = "        headers: {X-Version: 2}\n        expect: {status: '201', contains: 404}\n"
    step = read(HOME + steps + expect)[0].steps[1]
    assert step.target == ("http", "POST", "web", "8080", "/x")
    assert step.send == {"price": 19.9, "zip": "01234", "on": True}
    assert (step.headers, step.expect.status, step.expect.contains) == ({"X-Version": "2"}, (201,), ("404",))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (HOME + "      - http: GET http://example.com/\n", ":5: checks.steps: write `GET service/path`"),
        (HOME + "        expects: {status: 200}\n", ":5: checks.steps.expects: no such setting; did you mean expect?"),
        (HOME + "        expect: {status: 2000}\n", ":5: checks.steps.expect.status: "),
        (HOME + "        tcp: web\n", ":4: checks.steps: a step has exactly one of"),
        (HOME + HOME.removeprefix("checks:\n"), ":5: the check on line 2 has this name too"),
        (HOME.replace("checks", "invariants"), ":2: invariants.reason: is missing"),
        ("checks:\n  - name: Idle\n    steps: []\n", ":3: checks.steps: a check has 1 to 10 steps"),
        ("format: 2\n", ":1: format: "),
        ("checks:\n" + "".join(f"- {{name: c{n}, steps: [{{tcp: a}}]}}\n" for n in range(51)), ":52: an application"),
        ("#" * (LARGEST_FILE + 1), ": larger than"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_mistake_is_named_with_its_line(text, complaint):
    with pytest.raises(UserFileError, match=re.escape(PATH + complaint)):
        read(text)


def test_a_new_file_reads_like_one_written_by_hand():
    ping = check({"tcp": "redis", "send": "PING\r\n", "expect": {"contains": "PONG"}}, name="Redis answers")
    assert with_checks(None, [GUARD, ping], PATH).partition("format: 1\n")[2] == (
        "\nchecks:\n"
        "  - name: Redis answers\n"
        "    steps:\n"
        "      - tcp: redis\n"
        '        send: "PING\\r\\n"\n'
        "        expect: {contains: PONG}\n"
        "\ninvariants:\n"
        "  - name: Admin needs a token\n"
        "    reason: It shows orders.\n"
        "    origin: src/admin.py\n"
        "    steps:\n"
        "      - http: GET web/admin\n"
        "        expect: {status: 401}\n"
    )


@pytest.mark.parametrize("saved", [str, str.rstrip, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    "layout",
    [
        "",
        "# Nothing yet\n",
        HOME,
        f"---\n{HOME}...\n",
        f"invariants:  # none\n{HOME}",
        f"{HOME}invariants: []\n",
        f"{HOME}invariants: [{MINE[2:]}]\n",
        f"invariants:\n{MINE}\n\n# Journeys\n{HOME}",
        f"{HOME}invariants:\n    {MINE}  # ours\n",
        "invariants:\n- name: Mine\n  steps: [{tcp: db}]\n  origin: me\n  reason: |\n    Because\n    # so\n",
    ],
)
def test_adding_keeps_all_that_people_wrote(layout, saved):
    before = saved(layout)
    after = with_checks(before, [GUARD], PATH)
    assert [each.name for each in read(after)] == [*(each.name for each in read(before)), GUARD.name]
    assert [each.steps for each in read(after)] == [*(each.steps for each in read(before)), GUARD.steps]
    rest = iter(after)
    assert all(character in rest for character in before.replace(" []", ""))
    assert "\r" not in before or after.count("\n") == after.count("\r\n")
    assert with_checks(after, [GUARD, GUARD.but(name="The same, renamed")], PATH) == after


JSON = st.recursive(
    st.booleans() | st.integers(-(10**9), 10**9) | st.sampled_from([0.5, 1.0, "1.0", "null", "no", ""]) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(JSON)
def test_what_was_proved_is_what_is_read_back(body):
    proved = check({"http": "POST web/", "send": body, "expect": {"fields": body}})
    assert read(with_checks(None, [proved], PATH)) == (proved,)
