import pytest

from bot.domain.resources import ResourceId
from bot.domain.symptoms import Ailment, Evidence, LogExcerpt, Symptom
from bot.knowledge.signs import sign_of, steady


def prints(log, name="cart", namespace="shop", ailment=Ailment.CRASH_LOOP, message="Error, exit code 1, 2 times."):
    resource = ResourceId("apps", "Deployment", namespace, name)
    symptom = Symptom(ailment=ailment, resource=resource, container=name, message=message)
    logs = (LogExcerpt(resource=resource, container=name, previous=True, text=log),)
    return set(sign_of(symptom, Evidence(status="", revisions=(), logs=logs)).fingerprints(namespace))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("2026-01-02T03:04:05.678Z ERROR no db", "2027-11-12T13:14:15.1Z ERROR no db"),
        ("E0102 03:04:05.404404 1 main.go:12] failed", "F1231 23:59:59.000001 7 main.go:19] failed"),
        ("Mon Jan  2 3:04:05 PM 2026 fatal", "Tue Feb 13 11:14:15 AM 2027 fatal"),
        ("error: dial tcp 10.0.0.7:5432: refused", "error: dial tcp 10.88.3.201:5432: refused"),
        ("error: dial [fd00::7a]:5432", "error: dial [fd00:1:2::bc]:5432"),
        ("error in cart-7d9f8b6c5-x2k4q", "error in cart-5bb76c9f4d-zzwvt"),
        (
            "error 550e8400-e29b-41d4-a716-446655440000 at 0xc0001a",
            "error 6ba7b810-9dad-11d1-80b4-00c04fd430c8 at 0x7ffe12",
        ),
        ("failed after 1.5s  [x3]", "failed after 2m30s"),
        ("bad password=[REDACTED-1a2b] error", "bad password=[REDACTED-ffff] error"),
        (
            "WARN old flag\nKeyError: 'X'",
            "starting\nGET /x 500\nTraceback (most recent call last):\n  raise Error\nKeyError: 'X'",
        ),
    ],
)
def test_what_varies_between_occurrences_is_ignored(one, other):
    assert prints(one) == prints(other, message="Error, exit code 1, 7 times.")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("KeyError: 'CURRENCY'", "KeyError: 'TAX_RATE'"),
        ("KeyError: 'DB1_URL'", "KeyError: 'DB2_URL'"),
        ("error: status 401", "error: status 503"),
        ("error: no disk\nfatal: startup failed", "error: no database\nfatal: startup failed"),
        ("error: slow disk\nPORT is required", "error: slow disk\nHOST is required"),
    ],
)
def test_another_cause_is_another_fingerprint(one, other):
    assert not prints(one) & prints(other)


def test_a_sibling_in_another_namespace_fails_in_the_same_way():
    assert prints("cart: cannot reach cart-db.shop") & prints("till: cannot reach till-db.outlet", "till", "outlet")


def test_what_a_container_was_doing_when_it_ran_out_of_memory_says_nothing():
    assert prints("error: no product", ailment=Ailment.OUT_OF_MEMORY) == prints("ok", ailment=Ailment.OUT_OF_MEMORY)


def test_a_refusal_is_the_same_for_each_pod_and_when_events_are_combined():
    refusal = 'Error creating: pods "prober-{}" is forbidden: host namespaces'
    assert steady(refusal.format("pdwz8")) == steady("(combined from similar events): " + refusal.format("56rdj"))
