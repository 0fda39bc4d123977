"""What one incident teaches, and what the next one makes of it."""

import pytest

from bot.adapters.claude import Claude
from bot.cli.demo import Replay
from bot.knowledge.postmortems import Postmortem
from tests.loop.world import CART, World
from tests.scripted_model import ScriptedModel, calls, edit, escalate, propose

CODE = "src/shop/cart.py"
NEEDS_CURRENCY = "Traceback (most recent call last):\n  File \"/app/shop/cart.py\", line 9\nKeyError: 'CURRENCY'"
OLD_IMAGE = "shop:1.0.0\n          args: [-m, shop.cart]"
UPGRADE = (CART, OLD_IMAGE, OLD_IMAGE.replace("1.0.0", "1.1.0"))
READS_CURRENCY = {CODE: 'import os\n\nCURRENCY = os.environ["CURRENCY"]\n'}
SETTING = {"name": "CURRENCY", "valueFrom": {"configMapKeyRef": {"name": "shop-settings", "key": "currency"}}}
ADD_CURRENCY = (CART, "- name: PORT", "- name: CURRENCY\n              value: EUR\n            - name: PORT")
LESSON = "Since 1.1.0 the shop's image needs `CURRENCY` at start."
RECORD = calls(("record", {"cause": "Release 1.1.0 reads `CURRENCY`, which nothing set.", "lesson": LESSON}))
OPERATIONS = "kb/apps/shop/operations.md"
ARGS = "args: [-m, shop.cart]"


def upgrade(world, *edits, kb=None, log=NEEDS_CURRENCY, code=READS_CURRENCY):
    world.commit("Upgrade the cart", UPGRADE, *edits, files=code | (kb or {}))
    world.show("broken", log=log)
    world.reconcile()
    return world.incident


def merge(world):
    world.forge.merge(world.threads[-1].ref)
    world.settle()


def proposed(world):
    """The pages of the kb/ pull request."""
    head = world.threads[-1].head
    paths = world.git("diff", "--name-only", f"main...{head}", "--", "kb").split()
    return {path: world.git("show", f"{head}:{path}") + "\n" for path in paths}


def postmortem(pages):
    return [Postmortem.parse(text.encode(), path) for path, text in pages.items() if "/incidents/" in path][-1]


def edited(pages, *replacements):
    """The post-mortem alone, as another incident would have left it."""
    pages = {path: text for path, text in pages.items() if "/incidents/" in path}
    for old, new in replacements:
        pages = {path.replace(old, new): text.replace(old, new) for path, text in pages.items()}
    return pages


def origins(incident):
    return [attempt.origin for attempt in incident.attempts]


@pytest.fixture(scope="module")
def kb(recording, tmp_path_factory):
    """What SDO wrote after its agent had found that the cart's new version needs a variable."""
    world = World(recording, tmp_path_factory.mktemp("first"))
    world.settle()
    with ScriptedModel() as model:
        world.restart(model=Claude("scripted", "no-key", model.url))
        fields = {"image": "localhost:5000/shop:1.1.0", "env[CURRENCY]": SETTING}
        edits = [("set_field", {"resource": "Deployment/cart", "field": f, "value": v}) for f, v in fields.items()]
        model.script = [calls(*edits, propose("Give cart its CURRENCY"))]
        model.roles["historian"].script = [RECORD]
        upgrade(world)
        merge(world)
        (request,) = model.roles["historian"].requests
        assert "another attempt took its place; it was never deployed" in str(request)
    return {path: text for path, text in proposed(world).items() if path.endswith(".md")}


@pytest.fixture(scope="module")
def kb_of_an_undo(recording, tmp_path_factory):
    story = Replay(recording, tmp_path_factory.mktemp("undo")).run()
    return {story.postmortem_path: story.postmortem}


def test_an_incident_is_kept_with_its_remedy_and_the_facts_behind_it(kb):
    page = postmortem(kb)
    assert (page.facts.outcome, page.facts.found_by, page.lesson) == ("cured", "agent", LESSON)
    assert [(change.short_field, change.new) for change in page.facts.remedy] == [("env[CURRENCY]", SETTING)]
    assert [fact.model_dump(exclude_defaults=True) for fact in page.facts.rests_on] == [
        {"image": "localhost:5000/shop:1.1.0"},
        {"resource": "ConfigMap/shop-settings"},
        {"resource": "ConfigMap/shop-settings", "field": "/data/currency"},
        {"variable": "CURRENCY", "files": (CODE,), "repository": "dev/shop"},
    ]
    assert LESSON in kb["kb/apps/shop/operations.md"]
    assert LESSON in kb["kb/components/shop.md"]
    assert "xychart-beta" in kb["kb/README.md"]


def test_the_second_time_takes_no_model_call_through_to_learning(world, model, kb):
    world.wait(3600)
    assert origins(upgrade(world, kb=kb)) == ["recall"]
    (pull,) = world.threads
    assert postmortem(kb).path in pull.body
    assert "+ - name: CURRENCY" in world.diff(pull)
    merge(world)
    pages = proposed(world)
    assert postmortem(pages).facts.remembers == (postmortem(kb).path,)
    assert pages["kb/apps/shop/operations.md"].count("\n## ") == 1
    assert "Seen 2 times" in pages["kb/apps/shop/operations.md"]
    assert not any(role.requests for role in model.roles.values())


def test_a_remedy_from_a_sibling_in_another_application_is_borrowed(world, kb):
    theirs = edited(kb, ("apps/shop", "apps/outlet"), ("namespace: shop", "namespace: outlet"), ("cart", "till"))
    incident = upgrade(world, kb=edited(theirs, ("shop-settings", "outlet-settings"), ("dev/shop", "dev/outlet")))
    assert origins(incident) == ["recall"]
    (change,) = incident.attempts[0].candidate.changes
    assert (change.resource.name, change.new) == ("cart", SETTING)
    assert world.threads[0].title == "shop: Give cart its CURRENCY"
    assert "This remedy is borrowed" in world.threads[0].body


@pytest.mark.parametrize("difference", [("shop-settings", "ledger"), ("version: 1.1.0", "version: 1.2.0")])
def test_a_look_alike_from_another_application_is_neither_applied_nor_told(world, model, kb, difference):
    model.script = [calls(escalate())]
    assert "recall" not in origins(upgrade(world, kb=edited(kb, ("apps/shop", "apps/outlet"), difference)))
    assert "apps/outlet" not in model.briefs[0]


def test_the_same_symptom_with_another_cause_is_only_mentioned_as_similar(world, model, kb):
    model.script = [calls(("search_kb", {"words": "currency"})), calls(escalate())]
    notes = {"kb/apps/shop/operations.md": kb["kb/apps/shop/operations.md"] + "\nAsk payments about any tax.\n"}
    assert "recall" not in origins(upgrade(world, kb=kb | notes, log="KeyError: 'TAX_RATE'"))
    assert model.briefs[0].index("Ask payments about any tax.") < model.briefs[0].index(LESSON)
    assert "Cured by: Give cart its CURRENCY" in model.results[0]


@pytest.mark.parametrize(("version", "recalled"), [("1.1.0", True), ("1.0.9", False)])
def test_an_error_that_names_nothing_is_known_only_by_what_brought_it_on(world, kb, version, recalled):
    trigger = "{resource: Deployment/cart, field: '/spec/template/spec/containers/[cart]/image', value: IMAGE}"
    when = f"when: [{trigger.replace('IMAGE', f'localhost:5000/shop:{version}')}]\nrests_on:"
    vague = edited(kb, ("KeyError: ''CURRENCY''", "FATAL bad settings"), ("rests_on:", when))
    assert ("recall" in origins(upgrade(world, kb=vague, log="FATAL bad settings"))) is recalled


def test_a_remedy_for_part_of_a_block_is_recalled_when_the_whole_block_comes_again(world, model):
    def add_the_block():
        world.commit("Search the company's names", (CART, "      containers:", block("corp.example")))
        world.show("broken", log="FATAL dnsConfig is unusable")
        world.reconcile()

    def block(domain):
        return f"      dnsConfig: {{searches: [{domain}]}}\n      containers:"

    model.script = [calls(edit(CART, "      containers:", block("shop.example")), propose())]
    model.roles["historian"].script = [RECORD]
    add_the_block()
    merge(world)
    world.commit("Search no names", (CART, block("shop.example"), "      containers:"), files=proposed(world))
    world.settle()
    add_the_block()
    assert origins(world.incident) == ["recall"]


def test_a_variable_that_the_code_no_longer_reads_is_neither_chased_nor_put_back(world, model, kb):
    model.script = [calls(escalate())]
    stale = edited(kb, ("KeyError: ''CURRENCY''", "FATAL bad settings"))
    assert postmortem(stale).sign.log == ("FATAL bad settings",)
    refactored = {CODE: "# CURRENCY now comes with each price.\n"}
    assert "recall" not in origins(upgrade(world, kb=kb | stale, log="FATAL bad settings", code=refactored))
    assert "From kb/" not in model.briefs[0]
    merge(world)
    pages = proposed(world)
    retired = Postmortem.parse(pages[postmortem(kb).path].encode(), "")
    assert retired.facts.retired == f"`{CODE}` no longer reads `CURRENCY`"
    assert LESSON not in pages["kb/apps/shop/operations.md"]
    assert "no longer reads `CURRENCY`" in world.threads[-1].body


def test_the_judge_can_fail_a_recalled_remedy_and_the_other_candidates_follow(world, kb):
    harmful = "remedy:\n- {resource: Deployment/cart, field: /spec/template/spec/hostPID, new: true}\n"
    incident = upgrade(world, kb=edited(kb, ("remedy:\n", harmful)))
    assert [(attempt.origin, attempt.passed) for attempt in incident.attempts] == [("recall", False), ("undo", True)]


def test_a_persons_amendment_replaces_the_remedy_that_they_corrected(world, kb):
    world.wait(3600)
    branch = upgrade(world, kb=kb).proposal.branch
    world.commit("Use the store's name", (CART, "key: currency", "key: store-name"), branch=branch)
    merge(world)
    (failure,) = postmortem(proposed(world)).facts.failed
    assert failure.why == "A person corrected it."
    world.forge.merge(world.threads[-1].ref)
    world.git("checkout", world.recording.healthy.application.revisions[0], "--", CART)
    world.commit("Roll back")
    world.settle()
    (change,) = upgrade(world).attempts[0].candidate.changes
    assert change.new["valueFrom"]["configMapKeyRef"]["key"] == "store-name"


def test_a_rejected_remedy_is_kept_with_the_reason_and_not_recalled_again(world, model, kb):
    model.script = [calls(escalate())]
    world.wait(3600)
    upgrade(world, kb=kb)
    world.forge.comment_as(world.threads[0].ref, "dev", "Carts must not know the currency.")
    world.forge.close(world.threads[0].ref)
    world.reconcile()
    world.forge.merge(world.threads[-1].ref)
    world.show("broken", log=NEEDS_CURRENCY)
    world.reconcile(asked=True)
    assert "recall" not in origins(world.incident)
    assert "Do not repeat: Give cart its CURRENCY. A person rejected it. dev: “Carts must not" in model.briefs[0]


@pytest.mark.parametrize("closed_first", [False, True])
def test_what_a_person_fixed_by_hand_is_learned(world, closed_first):
    upgrade(world)
    if closed_first:
        world.forge.close(world.threads[0].ref)
        world.reconcile()
    world.commit("Set the currency", ADD_CURRENCY, (CART, '"900"', '"60"'))
    world.settle()
    facts = postmortem(proposed(world)).facts
    assert (facts.outcome, facts.found_by, facts.fix) == ("cured", "person", "Add env[CURRENCY] of Deployment/cart")
    assert len(facts.remedy) == 1


def test_the_change_that_brought_on_a_vague_error_is_kept_as_a_precondition(world):
    upgrade(world, log="FATAL bad settings")
    world.commit("Set the currency", ADD_CURRENCY)
    world.settle()
    assert [fact.value for fact in postmortem(proposed(world)).facts.when] == ["localhost:5000/shop:1.1.0"]


@pytest.mark.parametrize(("healthy", "origin"), [("redis:6379", "recall"), ("redis.shop:6379", "undo")])
def test_an_undo_is_recalled_only_while_its_value_is_the_last_that_worked(world, kb_of_an_undo, healthy, origin):
    world.commit("Keep what was learned", (CART, "value: redis:6379", f"value: {healthy}"), files=kb_of_an_undo)
    world.settle()
    world.commit("Mistype it", (CART, f"value: {healthy}", "value: reddis:6379"))
    world.show("broken")
    world.reconcile()
    assert origins(world.incident) == [origin]
    assert f"+ value: {healthy}" in world.diff(world.threads[-1])


def test_a_fix_gets_no_credit_if_another_change_explains_the_recovery(world):
    upgrade(world)
    world.forge.merge(world.threads[0].ref)
    world.commit("Set the currency", ADD_CURRENCY)
    world.settle()
    assert postmortem(proposed(world)).facts.outcome == "unconfirmed"


def start_again(world, *edits):
    """With kb/ merged, from the first healthy cart."""
    world.forge.merge(world.threads[-1].ref)
    world.git("checkout", world.recording.healthy.application.revisions[0], "--", CART)
    world.commit("Roll back", *edits)
    world.settle()


def test_a_remedy_that_failed_is_not_recalled_again_though_no_cure_was_found(world, kb):
    world.wait(3600)
    upgrade(world, kb=kb)
    world.forge.merge(world.threads[-1].ref)
    for _ in range(2):
        world.show("broken", log=NEEDS_CURRENCY, after=120)
        world.reconcile()
    assert world.incident.proposals[0].outcome == "failed"
    world.forge.close(world.threads[-1].ref)
    world.reconcile()
    facts = postmortem(proposed(world)).facts
    assert facts.failed[0].why == "It was merged, and the symptom remained."
    start_again(world)
    assert "recall" not in origins(upgrade(world))


def test_a_remedy_that_a_person_reverted_is_not_recalled_again(world, kb):
    world.wait(3600)
    upgrade(world, kb=kb)
    world.forge.merge(world.threads[-1].ref)
    world.reconcile()
    world.git("revert", "--no-edit", "--no-gpg-sign", "--mainline=1", "main")
    for _ in range(2):
        world.show("broken", log=NEEDS_CURRENCY, after=120)
        world.reconcile()
    world.forge.close(world.threads[-1].ref)
    world.reconcile()
    assert postmortem(proposed(world)).facts.failed[0].why == "It was merged, and then reverted."
    start_again(world)
    assert "recall" not in origins(upgrade(world))


def test_a_note_below_an_expired_lesson_reaches_the_agent_without_the_lesson(world, model, kb):
    model.script = [calls(("read_kb", {"path": "operations.md"})), calls(escalate())]
    notes = {OPERATIONS: kb[OPERATIONS].replace("<!-- sdo:end", "Ask payments first.\n\n<!-- sdo:end")}
    upgrade(world, kb=kb | notes, log="FATAL bad settings", code={CODE: "pass\n"})
    assert "Ask payments first." in model.briefs[0]
    assert LESSON not in model.briefs[0] + model.results[0]
    assert "no longer reads `CURRENCY`" in model.results[0]


def test_a_corrected_cause_and_a_note_below_the_evidence_reach_the_agent(world, model, kb):
    model.script = [calls(("search_kb", {"words": "treasury"})), calls(escalate())]
    pages = edited(
        kb, ("Release 1.1.0 reads", "Only the tax module reads"), ("</details>", "</details>\nAsk treasury.")
    )
    upgrade(world, kb=pages, log="KeyError: 'TAX_RATE'")
    assert "Only the tax module reads" in model.briefs[0]
    assert postmortem(kb).path in model.results[0]


def test_secrets_in_comments_and_commits_stay_out_of_a_post_mortem(world):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {dsn: plum_Tree*4711}\n"
    world.commit("Add a Secret", files={"manifests/db.yaml": secret})
    world.settle()
    upgrade(world)
    world.forge.comment_as(world.threads[0].ref, "dev", "No. I logged in with plum_Tree*4711 and it works.")
    world.forge.close(world.threads[0].ref)
    world.reconcile()
    world.commit("Set the currency, tried with plum_Tree*4711", ADD_CURRENCY)
    world.settle()
    pages = proposed(world)
    assert sum("/incidents/" in path for path in pages) == 2
    assert "plum" not in "".join(pages.values())


@pytest.mark.parametrize(
    ("now", "mended"),
    [
        ("args: [-u, -m, shop.cart]", ["-u", "-m", "shop.cart", "--currency=EUR"]),
        ("args: [-m, shop.cart, --currency=USD]", None),
    ],
)
def test_a_remembered_argument_joins_those_that_are_there_now(world, now, mended):
    log = "error: --currency is required"
    upgrade(world, log=log)
    world.commit("Name the currency", (CART, ARGS, "args: [-m, shop.cart, --currency=EUR]"))
    world.settle()
    assert postmortem(proposed(world)).facts.outcome == "cured"
    start_again(world)
    attempt = upgrade(world, (CART, ARGS, now), log=log).attempts[0]
    assert (attempt.candidate.changes[0].new if attempt.origin == "recall" else None) == mended


@pytest.mark.parametrize(("theirs", "borrowed"), [("2.1.0", True), ("2.4.0", False), ("1.9.0", False)])
def test_a_remedy_is_borrowed_by_chart_at_a_fitting_version(world, kb, theirs, borrowed):
    label = (
        CART,
        "kind: Deployment\nmetadata:\n",
        "kind: Deployment\nmetadata:\n  labels: {helm.sh/chart: web-2.3.1}\n",
    )
    world.commit("Label the cart", label)
    world.settle()
    chart = (
        "kind: image\n  name: localhost:5000/shop\n  version: 1.1.0",
        f"kind: chart\n  name: web\n  version: {theirs}",
    )
    pages = edited(
        kb,
        ("apps/shop", "apps/outlet"),
        chart,
        ("shop:1.1.0", "till:3.0.0"),
        ("- image: localhost:5000/till:3.0.0\n", ""),
    )
    assert ("recall" in origins(upgrade(world, kb=pages))) is borrowed
    assert ("both use the chart `web`" in world.threads[0].body) is borrowed


def test_a_remembered_line_joins_a_file_that_has_changed_elsewhere(world):
    path, log = "manifests/cart-config.yaml", "FATAL pool_size is too small"
    config = (
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: cart}\ndata:\n  cart.ini: |\n"
        "    [redis]\n    pool_size = 1\n    retries = 2\n    [web]\n    threads = 4\n"
    )
    volume = (
        CART,
        "      initContainers:",
        "      volumes: [{name: ini, configMap: {name: cart}}]\n      initContainers:",
    )
    mount = (CART, "          ports:", "          volumeMounts: [{name: ini, mountPath: /etc/cart}]\n          ports:")
    world.commit("Configure the cart", volume, mount, files={path: config})
    world.settle()
    upgrade(world, log=log)
    world.commit("Widen the pool", (path, "size = 1", "size = 8"))
    world.settle()
    world.forge.merge(world.threads[-1].ref)
    world.commit("Roll back", (CART, *UPGRADE[:0:-1]), files={path: config.replace("threads = 4", "threads = 6")})
    world.settle()
    assert origins(upgrade(world, log=log)) == ["recall"]
    assert world.diff(world.threads[-1]) == ["- pool_size = 1", "+ pool_size = 8"]
