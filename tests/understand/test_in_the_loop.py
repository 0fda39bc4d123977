from bot.cli import understand
from bot.knowledge.architecture.page import Page
from tests.loop.world import CART
from tests.scripted_model import calls, edit, propose
from tests.understand.scripts import CODED, TTL, describe, summarise

PAGE = "kb/apps/shop/architecture.md"
CODE = "src/shop/cart.py"


def repaired_by_the_agent(world, model):
    model.script = [calls(edit(CART, '"900"', '"600"'), propose())]
    world.break_without_a_commit()
    world.reconcile()
    return model.briefs[-1].partition("## From the architecture summary")[2]


def recover(world):
    world.forge.merge(world.threads[0].ref)
    world.reconcile()
    world.settle()


def merge_summary(world, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    model.roles["explorer"].script = [calls(describe("cart", TTL), *map(describe, CODED[1:]), summarise())]
    understand.run(world.checkout, name="shop", values=(), use_model=True, as_json=True)
    world.commit(
        "Add the summary",
        (PAGE, "## cart\n", "## cart\nNever above 3600.\n"),
        (PAGE, "## redis\n", "## redis\nAsk Ops.\n"),
    )


def test_explorers_wait_for_the_recovery_and_are_counted(world, model):
    explorer = model.roles["explorer"]
    explorer.script = [calls(describe("cart", TTL), ("finish", {}))]
    told = repaired_by_the_agent(world, model)
    assert "`redis` (REDIS_ADDR)" in told
    assert "### frontend" not in told
    assert explorer.requests == []
    recover(world)
    page = world.git("show", f"{world.threads[1].head}:{PAGE}")
    assert "Whole seconds." in page
    assert "| `CART_TTL_SECONDS` | `600` |" in page
    assert not any(section.by_people for section in Page.parse(page.encode(), PAGE).sections.values())
    assert len(explorer.requests) == 1
    head = world.threads[1].head
    (postmortem,) = world.git("ls-tree", "--name-only", head, "kb/apps/shop/incidents/").split()
    made = sum(len(role.requests) for role in model.roles.values())
    assert f"model_calls: {made}\n" in world.git("show", f"{head}:{postmortem}")


def test_a_repair_without_the_agent_sends_no_explorer(world, model):
    world.mistype_redis()
    world.reconcile()
    recover(world)
    assert model.roles["explorer"].requests == []


def test_the_brief_has_the_notes_and_peoples_lines_on_what_fails(world, model, monkeypatch):
    merge_summary(world, model, monkeypatch)
    told = repaired_by_the_agent(world, model)
    assert told.index("On cart: Never above 3600.") < told.index("Whole seconds.")
    assert "Ask Ops" not in told


def test_notes_on_code_that_has_changed_are_left_out(world, model, monkeypatch):
    merge_summary(world, model, monkeypatch)
    world.commit("Fix the lifetime", (CODE, 'int(os.environ["CART_TTL_SECONDS"])', "900"))
    world.settle()
    told = repaired_by_the_agent(world, model)
    assert ("Never above 3600." in told, "Whole seconds." in told) == (True, False)


def test_a_damaged_page_stops_no_repair_and_is_not_overwritten(world, model, caplog):
    world.commit("Break the page", files={PAGE: "<!-- sdo:end -->\n"})
    assert "### cart" in repaired_by_the_agent(world, model)
    recover(world)
    assert f"{PAGE}:1" in caplog.text
    assert world.git("show", f"{world.threads[1].head}:{PAGE}") == "<!-- sdo:end -->"
