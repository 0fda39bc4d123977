"""Something shared fails while an innocent commit is being deployed."""

import copy

import pytest

from bot.adapters.claude import Claude
from tests.loop.shops import ELSEWHERE, Chat
from tests.loop.world import CART
from tests.scripted_model import ScriptedModel

NEW_POD, OLD_POD = "cart-5795f7f887-2xnd4", "cart-794c6b57c9-nc7cr"
IMAGE = "localhost:5000/shop:1.0.0\n          args: [-m, shop.cart]"
DATABASE, SEALED = "redis.data.example.com:6379", "FATAL the vault is sealed"
REFUSED = 'failed to do request: Head "https://{0}/v2/shop/manifests/1.1.0": dial tcp {0}: connect: connection refused'


@pytest.fixture
def on_one_database(shops):
    shops.commit("Use the shared database", (CART, "value: redis:6379", f"value: {DATABASE}"))
    return shops.open_apart(2)


def merge_harmlessly(shops, name):
    shops.commit("Keep carts for an hour", (f"{name}/cart.yaml", '"900"', '"3600"'))


def watch(shops, *names, seconds=50):
    shops.look(*names)
    shops.wait(seconds)
    shops.look(*names)


def states(shops):
    return [(thread.ref.kind, thread.state) for thread in shops.threads]


def with_pod(name, change):
    def edited(frame):
        objects = copy.deepcopy(frame.objects)
        change(next(each for each in objects if each["metadata"]["name"] == name))
        return frame.but(objects=objects)

    return edited


def waiting(reason, message, image="localhost:5000/shop:1.0.0"):
    def change(pod):
        pod["spec"]["containers"][0]["image"] = image
        state = {"waiting": {"reason": reason, "message": message}}
        pod["status"]["containerStatuses"] = [{"name": "cart", "ready": False, "restartCount": 0, "state": state}]

    return with_pod(NEW_POD, change)


def release(shops, name, image, error):
    shops.commit("Release the cart", (f"{name}/cart.yaml", IMAGE, IMAGE.replace("localhost:5000/shop:1.0.0", image)))
    shops.sync("broken", name, edit=waiting("ErrImagePull", f'failed to pull "{image}": {error}', image))
    watch(shops, name, seconds=130)


def unreachable(address):
    return f"WARNING cannot reach Redis at {address}: Connection refused\nCRITICAL giving up on Redis at {address}"


def test_a_registry_outage_undoes_no_release_and_has_one_notice_that_closes_itself(shops):
    names = shops.open_apart(2)
    with ScriptedModel() as model:
        for name in names:
            shops.restart(wipe=True, chat=(chat := Chat()), model=Claude("scripted", "no-key", model.url))
            release(shops, name, "localhost:5000/shop:1.1.0", REFUSED.format("localhost:5000"))
        (notice,) = shops.threads
        assert notice.title == "An outage affects 2 applications"
        assert "The registry `localhost:5000` does not answer." in notice.body
        shops.recover(*names)
    assert (states(shops), model.requests) == ([("issue", "closed")], [])
    assert [message.partition(":")[0] for message in chat.messages] == ["The outage is over"]


@pytest.mark.parametrize(
    ("image", "error"),
    [
        ("localhost:5000/shop:unavailable", "not found"),
        ("localhost:5001/shop:1.0.0", REFUSED.format("localhost:5001")),
        ("shop:1.0.0", "dial tcp: lookup registry-1.docker.io: no such host"),
    ],
)
def test_a_slip_in_an_image_is_no_outage(shops, image, error):
    release(shops, *shops.open_apart(1), image, error)
    assert "+ image: localhost:5000/shop:1.0.0" in shops.diff(*shops.threads)


def test_a_slip_that_an_outage_hid_is_repaired_once_the_registry_answers(shops):
    (name,), image = shops.open_apart(1), "localhost:5000/shop:1.O.0"
    release(shops, name, image, REFUSED.format("localhost:5000"))
    shops.sync("broken", name, edit=waiting("ErrImagePull", f'failed to pull "{image}": not found', image))
    watch(shops)
    assert states(shops) == [("issue", "closed"), ("pull", "open")]


def test_a_database_outage_undoes_no_merge_and_lasts_until_the_last_has_recovered(shops, on_one_database):
    merged, other = on_one_database
    merge_harmlessly(shops, merged)
    shops.sync("broken", merged, log=unreachable(DATABASE))
    shops.look(merged)
    assert shops.threads == []
    shops.sync("broken", other, log=unreachable(DATABASE), after=20)
    watch(shops, other, merged)
    assert [thread.title for thread in shops.threads] == ["An outage affects 2 applications"]
    shops.recover(other)
    shops.look(merged)
    assert states(shops) == [("issue", "open")]
    shops.recover(merged)
    assert states(shops) == [("issue", "closed")]


def test_a_notice_quotes_no_log_from_another_repository_and_stops_nobody_once_its_own_is_archived(shops):
    shops.commit("Use the shared database", (CART, "value: redis:6379", f"value: {DATABASE}"))
    (private,), (public,) = shops.open_apart(1), shops.open_apart(1, repo_url=ELSEWHERE)
    shops.sync("broken", private, log=unreachable(DATABASE) + " for payroll")
    shops.look(private)
    shops.sync("broken", public, log=unreachable(DATABASE), after=20)
    watch(shops, public, private)
    (notice,) = shops.threads
    assert notice.title == "An outage affects 2 applications"
    assert ("giving up on Redis" in notice.body, "payroll" in notice.body) == (True, False)

    shops.archive(public)
    del shops.cluster.frames[public]
    shops.sync("healthy", private)
    watch(shops, private, seconds=400)
    assert shops.look(private)[0].incident is None


def test_alone_with_a_silent_database_it_gets_an_issue_which_a_later_notice_replaces(shops, on_one_database):
    merged, other = on_one_database
    merge_harmlessly(shops, merged)
    shops.sync("broken", merged, log=unreachable(DATABASE))
    watch(shops, merged)
    assert "So no change is to blame" in shops.issues[0].body
    shops.sync("broken", other, log=unreachable(DATABASE))
    shops.look(other, merged)
    assert states(shops) == [("issue", "closed"), ("issue", "open")]


@pytest.mark.parametrize("slip", ["redis.dat.example.com:6379", "redis.data.example.com:6378"])
def test_a_slip_in_an_address_is_undone_at_once_even_during_an_outage(shops, on_one_database, slip):
    mistyped, other = on_one_database
    shops.commit("Move Redis", (f"{mistyped}/cart.yaml", DATABASE, slip))
    for name, address in ((other, DATABASE), (mistyped, slip)):
        shops.sync("broken", name, log=unreachable(address))
        shops.look(name)
    assert f"+ value: {DATABASE}" in shops.diff(*shops.repairs)


def test_a_guessed_undo_is_withdrawn_when_an_unchanged_application_fails_alike(shops):
    merged, unchanged = shops.open_apart(2)
    merge_harmlessly(shops, merged)
    for name in (merged, unchanged):
        shops.sync("broken", name, log=SEALED)
        shops.look(name)
    shops.look()
    assert states(shops) == [("pull", "closed"), ("issue", "open")]


def test_two_that_take_the_same_bad_release_are_no_outage(shops):
    names = shops.open_apart(2)
    shops.commit("Release", *((f"{name}/cart.yaml", IMAGE, IMAGE.replace("1.0.0", "1.1.0")) for name in names))
    shops.sync("broken", *names, log="KeyError: 'CURRENCY'")
    watch(shops)
    assert states(shops) == [("pull", "open")] * 2


def test_no_merge_is_undone_if_the_last_healthy_revision_fails_too(shops):
    def unready(pod):
        next(each for each in pod["status"]["conditions"] if each["type"] == "Ready")["status"] = "False"

    def both_fail(frame):
        return with_pod(OLD_POD, unready)(frame).but(logs=frame.logs | {f"{OLD_POD}/cart/current": SEALED})

    (name,) = shops.open_apart(1)
    merge_harmlessly(shops, name)
    shops.sync("broken", name, log=SEALED, edit=both_fail)
    watch(shops)
    assert ["last healthy revision fail in the same way" in thread.body for thread in shops.threads] == [True]


def test_secrets_that_go_missing_in_two_applications_are_an_outage(shops):
    secret = "- {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: a}}}\n            - name: PORT"
    shops.commit("Read a key", (CART, "- name: PORT", secret))
    names = shops.open_apart(2)
    merge_harmlessly(shops, names[0])
    shops.sync("broken", *names, edit=waiting("CreateContainerConfigError", 'secret "keys" not found'))
    watch(shops, seconds=20)
    watch(shops, seconds=20)
    assert [thread.title for thread in shops.threads] == ["An outage affects 2 applications"]


def test_an_admission_webhook_that_does_not_answer_is_an_outage(shops):
    def refused(frame):
        app = frame.application
        error = 'failed calling webhook "v.example.com": Post "https://guard.policy.svc:443/v": no endpoints available'
        failures = tuple((each, error) for each in app.resources if str(each) == "Deployment/cart")
        return frame.but(application=app.but(operation=app.operation.but(phase="Failed", failures=failures)))

    (name,) = shops.open_apart(1)
    merge_harmlessly(shops, name)
    shops.sync("healthy", name, edit=refused)
    shops.look()
    assert ["`guard.policy.svc:443` does not answer" in thread.body for thread in shops.threads] == [True]


@pytest.mark.parametrize(
    ("error", "blamed"),
    [("Temporary failure in name resolution", "the DNS server fails"), ("Connection refused", "does not answer")],
)
def test_an_outage_of_dns_is_not_blamed_on_the_host_that_was_looked_up(shops, error, blamed):
    def refused(frame):
        app = frame.application
        failure = next(each for each in app.resources if str(each) == "Deployment/cart")
        failures = ((failure, f'Post "https://guard.policy.svc/v": {error}'),)
        return frame.but(application=app.but(operation=app.operation.but(phase="Failed", failures=failures)))

    (name,) = shops.open_apart(1)
    shops.sync("healthy", name, edit=refused)
    shops.look()
    assert [blamed in thread.body for thread in shops.threads] == [True]


def test_so_is_a_node_that_is_lost(shops):
    (name,) = shops.open_apart(1)
    merge_harmlessly(shops, name)
    error = "0/1 nodes are available: 1 node(s) had untolerated taint {node.kubernetes.io/unreachable: }."
    unplaced = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": error}

    def pending(pod):
        del pod["spec"]["nodeName"]
        pod["status"] = {"phase": "Pending", "conditions": [unplaced]}

    shops.sync("broken", name, edit=with_pod(NEW_POD, pending))
    watch(shops)
    assert [thread.title for thread in shops.threads] == ["An outage affects 1 application"]


@pytest.mark.parametrize(("exceeded", "kind"), [("pods=1", "issue"), ("limits.memory=96Mi", "pull")])
def test_a_full_quota_undoes_only_a_change_that_it_names(shops, exceeded, kind):
    (name,) = shops.open_apart(1)
    shops.commit("Give the cart room", (f"{name}/cart.yaml", "memory: 64Mi\n---", "memory: 96Mi\n---"))
    error = f'pods "cart-1" is forbidden: exceeded quota: team, requested: {exceeded}'
    refusal = {"type": "ReplicaFailure", "status": "True", "message": error}

    def refused(frame):
        objects = copy.deepcopy(frame.objects)
        cart = next(each for each in objects if (each["kind"], each["metadata"]["name"]) == ("Deployment", "cart"))
        cart["status"]["conditions"].append(refusal)
        return frame.but(objects=objects)

    shops.sync("healthy", name, edit=refused)
    watch(shops)
    watch(shops)
    assert states(shops) == [(kind, "open")]


@pytest.mark.parametrize(("why", "kind"), [("a change freeze is in force", "issue"), ("3600 is too long", "pull")])
def test_an_admission_policy_undoes_only_a_change_that_it_names(shops, why, kind):
    (name,) = shops.open_apart(1)
    merge_harmlessly(shops, name)
    error = f"deployments.apps \"cart\" is forbidden: ValidatingAdmissionPolicy 'house' denied request: {why}"

    def denied(frame):
        app = frame.application
        cart = next(each for each in app.resources if str(each) == "Deployment/cart")
        operation = app.operation.but(phase="Failed", message=error, failures=((cart, error),))
        return frame.but(application=app.but(sync="OutOfSync", operation=operation))

    shops.sync("healthy", name, edit=denied)
    watch(shops)
    watch(shops)
    assert states(shops) == [(kind, "open")]
