import json

import pytest

from bot.cli import kb

PAGE = "kb/apps/shop/incidents/2026-01-02-cart.md"
POSTMORTEM = """\
---
format: 1
opened: 2026-01-02
outcome: cured
symptoms:
  - {resource: Deployment/cart, ailment: crash-loop, log: ["KeyError: 'CURRENCY'"]}
fix: Give the cart a currency
remedy:
  - {resource: ConfigMap/settings, field: /data/CURRENCY, new: EUR}
rests_on:
  - {resource: ConfigMap/settings}
  - {variable: CURRENCY, files: [cart.py]}
source: {path: deploy}
---
# A cart without money
"""


@pytest.fixture
def write(tmp_path):
    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(text.encode())

    write(PAGE, POSTMORTEM)
    write("cart.py", "currency = environ['CURRENCY']\n")
    write("deploy/settings.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n")
    return write


@pytest.fixture
def printed(capsys):
    return lambda: json.loads(capsys.readouterr().out)


def test_lint_names_the_line_in_every_damaged_file(tmp_path, write, printed):
    assert kb.lint(tmp_path / "kb", as_json=True) == 0
    assert printed() == {"findings": []}
    damaged = {
        "kb/apps/shop/architecture.md": ("# Shop\n<<<<<<< HEAD\n", 2),
        "kb/apps/shop/checks.yaml": ("format: 1\nchecks:\n  - name: home\n", 3),
        PAGE: (POSTMORTEM.replace("cured", "healed"), 4),
        "kb/notes.json": ('{"a": 1}', 1),
        "policies/applications.yaml": ("format: 1\nrepiar: [shop]\n", 2),
        "policies/limits.yaml": ("format: 2\n", 1),
        "policies/rehearsal.yaml": ("format: 1\napplications: 3\n", 2),
        "policies/rules.yaml": ("format: 1\nturn_off:\n  - {rule: nope, reason: none}\n", 3),
    }
    for path, (text, _) in damaged.items():
        write(path, text)
    write("policies/limit.yaml", "format: 1\n")
    assert kb.lint(tmp_path, as_json=True) == 1
    found = {(each["severity"], each["file"], each["line"]) for each in printed()["findings"]}
    assert found == {
        ("warning", "policies/limit.yaml", None),
        *(("error", p, line) for p, (_, line) in damaged.items()),
    }


def test_search_ranks_pages_and_names_those_that_it_skipped(tmp_path, write, printed):
    write("kb/notes.md", "Prices have a currency. " + "Much else is true. " * 20)
    write("kb/apps/shop/incidents/bad.md", "currency")
    kb.search("currencies", tmp_path, limit=5, as_json=True)
    result = printed()
    assert [hit["file"] for hit in result["results"]] == [PAGE, "kb/notes.md"]
    assert result["skipped"][0].startswith("kb/apps/shop/incidents/bad.md:1: ")


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("cart.py", "currency = price.currency\n", "`cart.py` no longer reads `CURRENCY`"),
        ("deploy/settings.yaml", "# Gone.\n", "there is no ConfigMap/settings"),
    ],
)
def test_expire_retires_a_lesson_only_when_asked_and_only_once(tmp_path, write, printed, path, text, reason):
    def expired(**options):
        kb.expire(tmp_path, as_json=True, **options)
        return printed()["expired"]

    assert expired(write=True) == []
    write(path, text)
    assert expired(write=False) == expired(write=True) == [{"file": PAGE, "reason": reason}]
    assert expired(write=False) == []


def test_a_variable_that_moved_with_its_file_is_still_read(tmp_path, write, printed):
    (tmp_path / "cart.py").rename(tmp_path / "basket.py")
    kb.expire(tmp_path, write=False, as_json=True)
    assert printed() == {"expired": [], "unchecked": [], "skipped": []}
