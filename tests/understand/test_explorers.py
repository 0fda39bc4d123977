import json
import os

from bot.adapters.claude import Claude
from bot.adapters.git import git
from bot.agents.explorer_plan import COMPONENTS_OF_AN_EXPLORER
from tests.scripted_model import calls, error
from tests.understand.scripts import CODED, TTL, claim, describe, summarise

OTHERS = [describe(name) for name in CODED[1:]]
SECRET = "Zq8-canary-41xx"


def explore(shop, roles, *claims):
    roles["explorer"].script = [calls(describe("cart", TTL, *claims), *OTHERS, summarise())]
    return shop.understand()


def test_a_small_codebase_takes_one_call_and_a_second_run_none(shop, roles):
    report = explore(shop, roles)
    assert (report["conversations"], report["model_calls"], report["unexplored"]) == (1, 1, [])
    assert roles["explorer"].briefs[0].count("### src/shop/service.py") == 1
    assert "- **Requires** `CART_TTL_SECONDS`: Whole seconds. ([`src/shop/cart.py:10`]" in shop.page
    assert "A shop that sells things" in shop.page
    report = shop.understand()
    assert (report["changed"], report["model_calls"]) == (False, 0)


def test_a_model_in_a_cloud_needs_none_of_anthropics_variables(shop, roles, monkeypatch):
    scripted = Claude("claude-x", "none", os.environ["ANTHROPIC_BASE_URL"])
    monkeypatch.setattr("bot.cli.wiring_forge.Claude", lambda *_: scripted)
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.setenv("SDO_MODEL_PROVIDER", "bedrock")
    assert explore(shop, roles)["unexplored"] == []


def test_a_new_setting_costs_no_call_and_new_code_only_its_own_notes(shop, roles):
    explore(shop, roles)
    shop.edit("manifests/cart.yaml", "shop:1.0.0", "shop:1.1.0")
    report = shop.understand()
    assert (report["changed"], report["model_calls"]) == (True, 0)
    shop.edit(
        shop.file, "- **Purpose**: It is the cart.", "- Carts are also in the backup.\n- **Purpose**: It is the cart."
    )
    shop.edit("src/shop/cart.py", 'os.environ["CART_TTL_SECONDS"]', "900")
    roles["explorer"].script = [calls(describe("cart"), summarise())]
    assert shop.understand()["explored"] == ["cart"]
    assert "On cart: - Carts are also in the backup." in roles["explorer"].briefs[1]
    assert "Whole seconds" not in shop.page + roles["explorer"].briefs[1]
    assert "It is the checkout." in shop.page
    assert "Carts are also in the backup." in shop.page


def test_without_a_model_old_notes_are_marked_until_the_code_is_back(shop, roles, monkeypatch):
    explore(shop, roles)
    before = shop.page
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    shop.edit("src/shop/cart.py", "ATTEMPTS = 4", "ATTEMPTS = 5")
    assert shop.understand()["unexplored"] == ["cart"]
    assert shop.page.count("The code has changed") == 2
    assert not shop.understand()["changed"]
    shop.edit("src/shop/cart.py", "ATTEMPTS = 5", "ATTEMPTS = 4")
    shop.understand()
    assert shop.page == before


def test_a_claim_that_its_file_does_not_show_is_dropped(shop, roles):
    invented = [claim("calls", "src/shop/cart.py", "kafka.send", "kafka"), claim("calls", "src/mq.py", "send", "nats")]
    roles["explorer"].script = [calls(describe("cart", TTL, *invented), *OTHERS, summarise()), calls(summarise())]
    shop.understand()
    assert "does not hold 'kafka.send'" in roles["explorer"].results[0]
    assert "There is no file src/mq.py" in roles["explorer"].results[0]
    assert ["kafka" in shop.page, "nats" in shop.page, "Whole seconds" in shop.page] == [False, False, True]


def test_a_call_found_in_the_code_joins_the_diagram_until_a_person_strikes_it(shop, roles):
    explore(shop, roles, claim("calls", "src/shop/cart.py", "redis.execute", "catalog:80"))
    assert "c_cart -.-> c_catalog" in shop.page
    (line,) = (line for line in shop.page.splitlines(keepends=True) if line.startswith("- **Calls**"))
    shop.edit(shop.file, line, "")
    assert shop.dependencies()["cart"] == ["redis"]


def test_reading_stays_in_the_checkout_and_is_redacted(shop, roles, tmp_path):
    (tmp_path / "outside.py").write_text("OUTSIDE")
    (shop.root / "src/link.py").symlink_to(tmp_path / "outside.py")
    shop.write({".gitignore": "mine.txt\n", "mine.txt": "IGNORED", ".env": "X=UNLABELLED"})
    shop.edit("src/shop/cart.py", "CONNECT_ATTEMPTS = 4", f'PASSWORD = "{SECRET}"')
    git(shop.root, "init")
    paths = ("../outside.py", str(tmp_path / "outside.py"), "src/link.py", "mine.txt", ".env", ".git/config")
    reads = [("read_file", {"path": path}) for path in (*paths, "src/shop/cart.py")]
    roles["explorer"].script = [calls(*reads), calls(describe("cart"), *OTHERS, summarise())]
    shop.understand()
    sent = json.dumps(roles["explorer"].requests)
    assert "PASSWORD = " in roles["explorer"].results[-1]
    assert [word for word in ("OUTSIDE", "IGNORED", "UNLABELLED", "[core]", SECRET) if word in sent] == []


def large(project, roles, failing=""):
    """One more service than an explorer takes. Each explorer describes whichever it is given."""
    names = [f"s{number}" for number in range(COMPONENTS_OF_AN_EXPLORER + 1)]
    for name in names:
        project.write({f"{name}/Dockerfile": "FROM python:3\n", f"{name}/main.py": "import os\n"})

    def answer(request):
        brief = request["messages"][0]["content"][0]["text"]
        own = [name for name in names if f"### {name}/main.py" in brief]
        described = (describe(name, file=f"{name}/main.py") for name in own)
        return error(400, "invalid_request_error") if failing in own else calls(*described, ("finish", {}))

    roles["explorer"].next_answer = answer
    roles["consolidator"].script = [calls(summarise())]
    return project.understand()


def test_a_large_codebase_is_divided_and_one_failure_spoils_only_its_part(project, roles):
    report = large(project, roles, failing="s5")
    assert (report["conversations"], report["unexplored"], len(report["problems"])) == (3, ["s5"], 1)
    assert "It is the s0." in roles["consolidator"].briefs[0]
    assert "## s5" in project.page
    assert "A shop that sells things" in project.page


def test_the_budget_in_policies_holds(shop, roles):
    shop.write({"policies/limits.yaml": "steps: 2\n"})
    roles["explorer"].script = [calls(("list_files", {}))]
    report = shop.understand()
    assert (report["model_calls"], report["unexplored"]) == (2, list(CODED))
    assert "limit of 2 steps" in report["problems"][0]
