"""The judge's agent. A scripted one shows what it is given and what its word does, not how well it judges."""

import pytest

from tests.loop.world import CART
from tests.scripted_model import calls, edit, error, escalate, propose, rule, says

SHORTER, LONGER = edit(CART, '"900"', '"600"'), edit(CART, '"900"', '"1200"')


def repair(world, model, *rulings, script=None):
    model.script = script or [calls(SHORTER, propose("Trust me on this"))]
    model.roles["judge"].script = list(rulings)
    world.break_without_a_commit()
    world.reconcile()
    return world.incident.attempts[-1]


def intent(attempt):
    return next(result for result in attempt.verdict.results if result.check == "Intent")


def test_it_sees_the_evidence_and_the_change_but_not_the_repairers_words(world, model):
    reads = calls(("read_file", {"path": CART}), ("read_manifest", {"resource": "Deployment/cart"}))
    repair(world, model, reads, calls(rule()))
    judge = model.roles["judge"]
    (brief,) = judge.briefs
    assert "FATAL the cart cannot start" in brief
    assert '+          value: "600"' in brief
    assert all('"600"' in result for result in judge.results)
    assert not any(words in str(judge.requests) for words in ("Trust me", "Use the name of the Service"))
    assert not {"edit_file", "set_field"} & {tool["name"] for tool in judge.requests[0]["tools"]}


def test_what_it_calls_wrong_is_never_pushed_and_the_next_attempt_hears_why(world, model):
    objection = calls(rule("wrong", "Shorter carts hide the crash."))
    repair(world, model, objection, calls(rule()), script=[calls(SHORTER, propose()), calls(LONGER, propose())])
    (pull,) = world.threads
    assert world.diff(pull) == ['- value: "900"', '+ value: "1200"']
    assert "Intent: Shorter carts hide the crash." in model.briefs[1]


@pytest.mark.parametrize(
    ("answer", "outcome", "detail"),
    [
        (calls(rule("sound", "It cures the cause.")), "passed", "It cures the cause."),
        (calls(rule("stopgap", "It only buys time.")), "passed", "Only a stopgap. It only buys time."),
        (calls(rule("unsure", "Is the vault up?")), "inconclusive", "The judge cannot tell. Is the vault up?"),
        (says("Looks good to me!"), "not run", "without a usable tool call"),
        (error(401, "authentication_error"), "not run", "The agent could not run"),
    ],
)
def test_no_ruling_raises_a_verdict(world, model, answer, outcome, detail):
    attempt = repair(world, model, answer)
    assert (attempt.verdict.level, intent(attempt).outcome) == ("unverified", outcome)
    assert detail in intent(attempt).detail


def test_it_is_not_paid_for_what_a_check_has_already_failed(world, model):
    removal = edit(CART, "readinessProbe", "readinesProbe")
    repair(world, model, calls(rule()), script=[calls(removal, propose()), calls(escalate())])
    assert world.incident.attempts[-2].verdict.level == "failed"
    assert model.roles["judge"].requests == []


def test_a_fix_found_with_no_model_needs_none_to_judge_it(world, model):
    world.mistype_redis()
    world.reconcile()
    assert (world.incident.attempts[-1].passed, world.incident.cost.model_calls) == (True, 0)
