import pytest

from bot.domain.applications import AppKey
from bot.policy.policies import load_policies
from bot.policy.user_files import MAX_BYTES, UserFileError


def load(**files):
    return load_policies({f"policies/{name}.yaml": content for name, content in files.items()}.get)


def test_the_defaults_opt_nothing_in():
    assert not load().opts_in(AppKey("argocd", "shop"))


@pytest.mark.parametrize("content", [b"", b"# Nothing yet.\n", b"---\n", b"attempts:\n"])
def test_what_is_left_out_keeps_its_default(content):
    assert load(limits=content).limits == load().limits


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
    limits = load(limits=content).limits
    assert (limits.attempts, limits.steps, limits.tokens) == (1, 10, load().limits.tokens)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("shop", True), ("sho", False), ("Shop", False), ("s*", True), ("team/*", True), ("argocd/shop", False)],
)
def test_an_application_is_opted_in_by_name_or_with_its_namespace(pattern, expected):
    assert load(applications=f"repair: ['{pattern}']".encode()).opts_in(AppKey("team", "shop")) is expected


def test_names_that_look_like_other_types_stay_names():
    assert load(applications=b"repair: [no, 007, 1.10]").repair == ("no", "007", "1.10")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("limits", b"steps: 5\natempts: 1", "2: atempts: no such setting; did you mean attempts"),
        ("limits", b"steps: 5\nsteps: 6", "2: steps is already set on line 1"),
        ("limits", b"\nsteps: 0", "2: steps: .*greater than 0"),
        ("limits", b"\ntokens: 300,000", "2: tokens: .*valid integer"),
        ("limits", b"\ntokens: 300.000", "2: tokens: .*digits"),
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
    assert load_policies(files.get).limits.steps == 7
    with pytest.raises(UserFileError, match="keep one"):
        load_policies((files | {"policies/limits.yaml": b""}).get)
