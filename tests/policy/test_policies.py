import pytest

from bot.domain.applications import AppKey
from bot.policy.policies import Policies
from bot.policy.user_files import MAX_BYTES, UserFileError

SHOP = AppKey("team", "shop")


def load(**files):
    return Policies({f"policies/{name}.yaml": content for name, content in files.items()}.get)


def test_the_defaults_opt_nothing_in():
    assert load().mode(SHOP) == "new"


@pytest.mark.parametrize("content", [b"", b"# Nothing yet.\n", b"---\n", b"per_application:\n"])
def test_what_is_left_out_keeps_its_default(content):
    assert load(limits=content).limits_of(SHOP) == load().limits_of(SHOP)


@pytest.mark.parametrize(
    "content",
    [
        b"attempts: 1\nsteps: 10",
        b"\xef\xbb\xbfattempts: 1\r\nsteps: 10\r\n",
        "attempts: 1\nsteps: 10\n".encode("utf-16"),
        b'---\nformat: "1"\nattempts: "1"  # Cheap.\nsteps: 010\n...\n',
        b"attempts: 1\n---\nsteps: 1_0\n",
        b'{"attempts": 1, "steps": 10}',
    ],
)
def test_a_file_means_the_same_however_it_was_saved(content):
    limits = load(limits=content).limits_of(SHOP)
    assert (limits.attempts, limits.steps, limits.tokens) == (1, 10, load().limits_of(SHOP).tokens)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("shop", True), ("sho", False), ("Shop", False), ("s*", True), ("team/*", True), ("argocd/shop", False)],
)
def test_an_application_is_opted_in_by_name_or_with_its_namespace(pattern, expected):
    assert (load(applications=f"repair: ['{pattern}']".encode()).mode(SHOP) == "propose") is expected


def test_names_that_look_like_other_types_stay_names():
    policies = load(applications=b"repair: [no, 007, 1.10, 42, true]")
    assert {policies.mode(AppKey("team", name)) for name in ("no", "007", "1.10", "42", "true")} == {"propose"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("limits", b"steps: 5\natempts: 1", "2: atempts: no such setting; did you mean attempts"),
        ("limits", b"steps: 5\nsteps: 6", "2: steps is already set on line 1"),
        ("limits", b"\nsteps: 0", "2: steps: .*greater than 0"),
        ("limits", b"\ntokens: 300,000", "2: tokens: .*valid integer"),
        ("limits", b"\ntokens: 300.000", "2: tokens: .*digits"),
        ("limits", b"steps: 5\ndaily_tokens:  # none", "2: daily_tokens: has no value"),
        ("limits", b"per_application:\n  shop:\n    tokens: ~", "3: per_application.shop.tokens: has no value"),
        ("applications", b"repair:\npaused:", "2: paused: has no value"),
        ("limits", b"format: 2", "1: format: .*1"),
        ("limits", b"- steps", "1: expected `setting: value`"),
        ("limits", b"steps: 5\n\tseconds: 5", "2: .*\\\\t"),
        ("limits", b"steps: 5\n# caf\xe9 au lait\n", "2: .*UTF-8"),
        ("limits", "steps:\xa05\nseconds: 5".encode(), "2: .*no-break space"),
        ("limits", b"[" * 5000, " nested deeper"),
        ("limits", b"#" * (MAX_BYTES + 1), " larger than"),
        ("applications", b"repair: shop", "1: repair: should be a list"),
        ("applications", b"repair:\n- *", "2: .*in quotes"),
        ("applications", b"repair:\n- name: shop", "2: repair: .*string"),
        ("applications", b"repair:\n- shop, billing", "2: repair: 'shop, billing' is not"),
        ("applications", b"repair:\n- shop\n  - billing", "2: repair: 'shop - billing' is not"),
        ("applications", "repair: [“shop”]".encode(), "1: repair: '“shop”' is not"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_mistake_is_named_with_its_file_and_line(name, content, message):
    with pytest.raises(UserFileError, match=f"^policies/{name}.yaml:{message}"):
        load(**{name: content})


def test_either_extension_will_do_but_not_both():
    files = {"policies/limits.yml": b"steps: 7"}
    assert Policies(files.get).limits_of(SHOP).steps == 7
    with pytest.raises(UserFileError, match="keep one"):
        Policies((files | {"policies/limits.yaml": b""}).get)


def test_observing_wins_over_repairing():
    policies = load(applications=b"repair: ['*']\nobserve: [shop]")
    assert (policies.mode(SHOP), policies.mode(AppKey("team", "cart"))) == ("observe", "propose")


def test_an_application_may_have_its_own_budget():
    policies = load(limits=b"steps: 9\nper_application:\n  s*: {attempts: 1, tokens: 5}\n  shop: {attempts: 0}")
    own, other = policies.limits_of(SHOP), policies.limits_of(AppKey("team", "cart"))
    assert (own.attempts, own.tokens, own.steps) == (0, 5, 9)
    assert (other.attempts, other.steps) == (3, 9)


PATHS = b"""
never_edit: ["**/secrets.yaml"]
per_application:
  shop: {edit: [./apps/shop/, "charts/*/values.yaml"], never_edit: [apps/shop/db]}
"""


@pytest.mark.parametrize(
    ("name", "path", "reason"),
    [
        ("shop", "apps/shop/base/web.yaml", None),
        ("shop", "charts/web/values.yaml", None),
        ("shop", "apps/shopping/web.yaml", "does not cover"),
        ("shop", "apps/shop/db/claim.yaml", "never_edit"),
        ("shop", "apps/shop/secrets.yaml", "never_edit"),
        ("cart", "secrets.yaml", "never_edit"),
        ("cart", "apps/shop/db/claim.yaml", None),
        ("cart", "apps/policies/network.yaml", None),
        *(("cart", path, "may not touch") for path in ("policies/rules.yaml", "kb/apps/cart/checks.yaml")),
        *(("cart", path, "may not touch") for path in (".github/workflows/ci.yml", "docs/CODEOWNERS")),
    ],
)
def test_which_files_a_repair_may_edit(name, path, reason):
    objection = load(applications=PATHS).off_limits(AppKey("team", name), path)
    assert reason in objection if reason else objection is None
