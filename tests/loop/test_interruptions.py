import pytest

from bot.adapters.git import GitRepository
from bot.adapters.local_forge import LocalForge
from bot.domain.errors import PermanentError, TemporaryError
from bot.phases.gate import DryRunStop

FORGE_WRITES = ("open_pull", "open_issue", "edit", "close", "add_comment", "edit_comment", "set_status")
WRITES = [(GitRepository, "push"), *((LocalForge, name) for name in FORGE_WRITES)]


class Killed(BaseException):
    pass


@pytest.fixture
def until_it_rests(world, monkeypatch):
    """Reconciles, and is killed with its disk wiped after each write that it makes for the first time."""
    done = set()

    def dying(write):
        def wrapper(self, *args, **kwargs):
            result = write(self, *args, **kwargs)
            if (fingerprint := repr((write.__name__, args, kwargs))) not in done:
                done.add(fingerprint)
                raise Killed
            return result

        return wrapper

    def reconcile():
        while True:
            try:
                world.reconcile()
                return {fingerprint.split("'")[1] for fingerprint in done}
            except Killed:
                world.restart(wipe=True)

    for owner, name in WRITES:
        monkeypatch.setattr(owner, name, dying(getattr(owner, name)))
    return reconcile


def test_a_kill_after_every_write_ends_in_the_same_state(world, until_it_rests):
    world.mistype_redis()
    until_it_rests()
    world.forge.merge(world.threads[0].ref)
    world.show("healthy")
    until_it_rests()
    world.wait(31)
    assert until_it_rests() >= {"push", "open_pull", "add_comment", "set_status"}

    repair, knowledge = world.threads
    assert len(world.comments(repair)) == 2
    assert world.git("rev-list", "--count", f"main^..{repair.head}") == "1"
    assert world.git("rev-list", "--count", f"main..{knowledge.head}") == "1"
    assert (world.incident.outcome, len(world.incident.attempts)) == ("repaired", 1)


def test_so_does_one_around_an_issue_that_is_retried_and_withdrawn(world, until_it_rests):
    world.break_without_a_commit()
    until_it_rests()
    world.forge.comment_as(world.threads[0].ref, "dev", "/sdo retry")
    until_it_rests()
    world.show("healthy")
    until_it_rests()
    world.wait(31)
    assert until_it_rests() >= {"open_issue", "edit", "edit_comment", "close"}

    (issue,) = (thread for thread in world.threads if thread.ref.kind == "issue")
    assert (issue.state, len(world.comments(issue))) == ("closed", 2)
    assert (world.incident.outcome, len(world.incident.attempts)) == ("recovered", 2)


def test_of_two_sdos_at_once_only_one_opens_the_incident(world):
    world.mistype_redis()
    world.home.refresh(max_age=0)
    late = world.operator
    world.restart()
    world.reconcile()
    world.wait(1)
    with pytest.raises(TemporaryError, match="another SDO"):
        late.reconcile(world.key)
    late.reconcile(world.key)
    assert len(world.threads) == 1


def test_a_dry_run_shows_the_pull_request_and_writes_nothing(world):
    world.mistype_redis()
    refs = world.git("for-each-ref")
    world.restart(dry_run=True)
    with pytest.raises(DryRunStop) as stop:
        world.reconcile(asked=True)
    assert "+          value: redis:6379" in stop.value.post.body
    assert (world.git("for-each-ref"), world.threads) == (refs, [])


def test_damaged_state_stops_sdo_and_names_the_file(world):
    path = "apps/default/argocd/shop.json"
    repository = world.home.repository
    damaged = repository.commit(
        repository.resolve("refs/sdo/state"), {path: '{"format": 9}'}, "Edit", world.cluster.now()
    )
    repository.push(damaged, "refs/sdo/state")
    with pytest.raises(PermanentError, match=f"{path} .* newer SDO"):
        world.reconcile()


def test_an_invalid_policy_stops_proposals(world):
    world.commit("Set limits", files={"policies/limits.yaml": "format: 1\natempts: 1\n"})
    world.mistype_redis()
    with pytest.raises(PermanentError, match=r"policies/limits.yaml:2: atempts"):
        world.reconcile()
    assert [thread.ref.kind for thread in world.threads] == ["issue"]
