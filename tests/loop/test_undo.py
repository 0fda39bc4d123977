from tests.loop.world import CART

RESTORED = ["- value: reddis:6379", "+ value: redis:6379"]


def test_a_healthy_application_gets_no_thread(world):
    assert world.reconcile().wellbeing.settled
    assert (world.threads, world.branches) == ([], [])


def test_only_the_mistyped_field_is_undone(world):
    culprit = world.mistype_redis()
    world.reconcile()
    (pull,) = world.threads
    assert world.diff(pull) == RESTORED
    assert pull.title == "shop: Restore env[REDIS_ADDR] of Deployment/cart"
    for told in ("is crash-looping", culprit[:10], "cannot reach Redis", "CART_TTL_SECONDS", "no model calls"):
        assert told in pull.body
    (verdict,) = world.comments(pull)
    assert f"Verdict on {pull.head[:10]}: unverified" in verdict
    assert "unverified" in (world.checkout / f".git/sdo/statuses/{pull.head}.md").read_text()


def test_the_commit_at_fault_is_found_under_later_ones(world):
    world.commit("Reserve less CPU", ("manifests/catalog.yaml", "cpu: 20m", "cpu: 10m"))
    world.commit("Reword a comment", (CART, "Keeps each", "Holds each"))
    culprit = world.mistype_redis()
    world.commit("Keep carts for two hours", (CART, '"3600"', '"7200"'))
    world.show("broken")
    world.reconcile()
    assert world.diff(world.threads[0]) == RESTORED
    assert world.incident.attempts[0].candidate.culprit.sha == culprit


def test_without_a_record_earlier_revisions_are_hypotheses(new_world):
    new_world.mistype_redis()
    new_world.commit("Reserve less CPU", ("manifests/catalog.yaml", "cpu: 20m", "cpu: 10m"))
    new_world.show("broken")
    new_world.reconcile()
    (pull,) = new_world.threads
    assert new_world.diff(pull) == RESTORED
    assert "last healthy" not in pull.body


def test_a_fault_that_showed_after_its_revision_had_settled_is_still_undone(world):
    world.mistype_redis()
    world.settle()
    world.show("broken")
    world.reconcile()
    assert world.diff(world.threads[0]) == RESTORED


def test_an_innocent_change_elsewhere_is_not_undone(world):
    world.commit("Reserve less CPU", ("manifests/catalog.yaml", "cpu: 20m", "cpu: 10m"))
    world.break_without_a_commit()
    world.reconcile()
    (issue,) = world.threads
    assert (issue.ref.kind, world.branches) == ("issue", [])
    assert "points at none of the fields" in issue.body
    assert "ANTHROPIC_API_KEY" in issue.body


def test_two_equal_suspects_are_named_and_neither_is_undone(world):
    world.commit("Tune the cart", (CART, '"900"', '"3600"'), (CART, "[-m, shop.cart]", "[-O, -m, shop.cart]"))
    world.break_without_a_commit()
    world.reconcile()
    (issue,) = world.threads
    assert issue.ref.kind == "issue"
    assert "singles none out" in issue.body


def test_line_ends_survive(world):
    world.commit("Save on Windows", files={CART: (world.checkout / CART).read_text().replace("\n", "\r\n")})
    world.settle()
    world.mistype_redis()
    world.reconcile()
    world.forge.merge(world.threads[0].ref)
    text = (world.checkout / CART).read_bytes()
    assert b"value: redis:6379\r\n" in text
    assert text.count(b"\n") == text.count(b"\r\n")


def test_serve_leaves_alone_what_policies_do_not_opt_in(world):
    world.commit("Opt out", files={"policies/applications.yaml": "format: 1\nrepair: [billing]\n"})
    world.mistype_redis()
    assert world.reconcile() is None
    assert world.threads == []
    world.reconcile(asked=True)
    assert world.diff(world.threads[0]) == RESTORED


def test_a_source_pinned_to_a_commit_gets_an_explanation(world):
    sha = world.mistype_redis()
    world.change_app(sources=(world.cluster.frame.application.sources[0].but(target_revision=sha),))
    world.reconcile()
    (issue,) = world.threads
    assert "no merge would change it" in issue.body
    assert "`argocd app set argocd/shop --revision main`" in issue.body
    assert "cannot reach Redis" in issue.body


def test_a_sound_option_beside_the_mistyped_one_stays(world):
    world.commit("Tune the cart", (CART, "[-m, shop.cart]", "[-m, shop.cart, --workers=4, --colour, red]"))
    world.show("broken", log="error: unrecognized arguments: --colour red")
    world.reconcile()
    (pull,) = world.threads
    assert world.diff(pull)[1] == "+ args: [-m, shop.cart, --workers=4]"
    assert "The rest of that commit stays" in pull.body
    assert "takes back all" not in pull.body


def test_a_later_change_to_the_same_arguments_is_not_blamed(world):
    culprit = world.commit("Add colour", (CART, "[-m, shop.cart]", "[-m, shop.cart, --colour]"))
    world.commit("Add workers", (CART, "--colour]", "--colour, --workers=4]"))
    world.show("broken", log="error: unrecognized arguments: --colour")
    world.reconcile()
    assert f"It came in with {culprit[:10]}" in world.threads[0].body
    assert "takes back all" in world.threads[0].body


def test_the_whole_field_goes_back_if_the_judge_fails_the_part(world):
    world.commit("Tune the cart", (CART, "[-m, shop.cart]", "[-m, shop.cart, --workers=4, --colour, red]"))
    world.show("broken", log="error: unrecognized arguments: --colour red")
    world.reconcile()
    world.forge.close(world.threads[0].ref)
    world.reconcile()
    world.wait(5)
    world.reconcile(asked=True)
    assert world.diff(world.threads[-1])[1] == "+ args: [-m, shop.cart]"
