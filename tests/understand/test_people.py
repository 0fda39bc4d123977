import random

import pytest

from bot.knowledge.architecture.page import DamagedError, Page, Section


def test_peoples_lines_outlast_a_rewrite_while_the_facts_move_on(shop):
    shop.understand()
    shop.edit(shop.file, "## cart\n", "## cart\n\nAsk the payments team before a restart.\n")
    shop.edit(shop.file, "- **Needed by:** `cart`\n", "- **Needed by:** `cart` and the nightly export\n")
    shop.edit(shop.file, "  c_traffic --> c_frontend\n", "")
    shop.file.write_text(f"Owned by team Shop.\n\n{shop.page}\n## Runbooks\n\nSee the wiki.\n")
    assert not shop.understand()["changed"]
    shop.edit("manifests/cart.yaml", '"900"', '"1800"')
    shop.edit("manifests/redis.yaml", "redis:7", "redis:8")
    shop.edit("manifests/checkout.yaml", "http://catalog", "http://redis:6379")
    assert shop.understand()["changed"]
    for kept in ("Ask the payments", "and the nightly export", "Owned by", "See the wiki", "`1800`", "redis:8"):
        assert shop.page.count(kept) == 1
    assert "c_checkout --> c_redis" in shop.page
    assert "c_traffic --> c_frontend" not in shop.page
    assert not shop.understand()["changed"]


def test_what_people_wrote_of_a_component_outlasts_it(shop):
    shop.understand()
    shop.edit(shop.file, "## traffic\n", "## traffic\n\nOnly for demos.\n")
    (shop.root / "manifests/traffic.yaml").unlink()
    shop.understand()
    assert "## traffic" not in shop.page
    assert "Written about traffic, for a section that has gone:\n\n" in shop.page
    assert shop.page.count("Only for demos.") == 1


def test_a_page_that_people_began_is_added_to(shop):
    shop.write({shop.file: "# Our shop\n\nHand-drawn.\n"})
    shop.understand()
    assert shop.page.startswith("# Our shop\n\nHand-drawn.\n")
    assert "## cart" in shop.page


def test_saving_on_windows_or_through_a_formatter_is_no_edit(shop):
    shop.understand()
    formatted = shop.page.replace("|---|---|---|\n", "| ------- | --- | --- |\n").replace("\n- **", "\n* **")
    shop.file.write_bytes(formatted.replace("\n", "\r\n").encode("utf-8-sig"))
    assert not shop.understand()["changed"]
    shop.edit("manifests/cart.yaml", '"900"', '"1800"')
    shop.understand()
    assert "`900`" not in shop.page
    assert shop.file.read_bytes().count(b"\r\n") == shop.file.read_bytes().count(b"\n")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<!-- sdo:end -->\n", "", "expected `<!-- sdo:end -->` for the section of line 1"),
        ('"format": 1', '"format": 2', "from a newer SDO"),
        ('"id": "map"', '"id": "about"', "a second section called about"),
        ("## cart", "<<<<<<< HEAD\n## cart", "an unresolved conflict"),
    ],
)
def test_a_damaged_page_is_reported_and_left(shop, old, new, cause):
    shop.understand()
    shop.edit(shop.file, old, new)
    before = shop.page
    with pytest.raises(DamagedError, match=rf"architecture.md:\d+: .*{cause}"):
        shop.understand()
    assert shop.page == before


def test_no_line_of_peoples_is_lost_or_doubled_in_any_run_of_rewrites():
    chance = random.Random(5)
    for _ in range(50):
        page, theirs = Page([], {}), []
        for number in range(8):
            ours = [f"fact {n}" for n in range(12) if chance.random() < 0.7]
            lines = str(page.rewritten([Section.new("map", "\n".join(ours))])).split("\n")
            assert sorted(line for line in lines if line.startswith("fact")) == sorted(ours)
            assert sorted(line for line in lines if line.startswith("mine")) == theirs
            theirs.append(f"mine {number}")
            lines.insert(chance.randrange(len(lines)), theirs[-1])
            page = Page.parse("\n".join(lines).encode(), "page")
