import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.errors import RenderError
from bot.manifests.yaml import MAX_SIZE, dump, load_all

SCALARS = {
    "yes": True, "y": True, "On": True, "n": False, "NO": False, "yEs": "yEs", "~": None, "": None,
    "0644": 420, "0o644": 420, "089": 89, "0x1F": 31, "0b11": 3, "1_000": 1000, "-5": -5, "+5": 5,
    "1e3": 1000, "1234e56": 1.234e59, "1.0": 1, "1.10": 1.1, ".5": 0.5, "1e999": "1e999",
    "12:30": "12:30", "=": "=", "2024-01-01": "2024-01-01", "1.2.3": "1.2.3", "'yes'": "yes", "!!str 1": "1",
}  # fmt: skip


@pytest.mark.parametrize(("text", "value"), SCALARS.items())
def test_scalars_mean_what_they_mean_to_kubernetes(text, value):
    assert repr(load_all(f"key: {text}", "a.yaml")) == repr([{"key": value}])


def test_go_agrees_on_scalars_keys_and_merges(repo):
    body = "".join(f"k{index}: {text}\n" for index, text in enumerate(SCALARS))
    body += "on: 1\n0x10: 2\ntwice: 1\ntwice: 2\nm: {a: 0, <<: [&x {a: 1, b: 1}, {b: 2, c: 2}], c: 3}\nn2: *x\n"
    template = "kind: Probe\nread: {{ .Files.Get `body` | fromYaml | toJson }}"
    repo.write({"app/Chart.yaml": "name: a\nversion: 1.0.0", "app/body": body, "app/templates/a.yaml": template})
    assert repo.named()[""]["read"] == load_all(body, "body")[0]


def test_byte_order_mark_crlf_and_empty_documents_make_no_difference():
    content = "\ufeff# note\r\n---\r\n---\r\na: é\r\n---\r\n# more\r\n"
    assert load_all(content, "a") == load_all(content.encode(), "a") == [{"a": "é"}]


def test_an_alias_is_a_copy():
    [document] = load_all("a: &x [1]\nb: *x", "a")
    document["a"].append(2)
    assert document["b"] == [1]


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("a: 1\n---\nb: 1\n  c: 2\n", 4, "mapping values are not allowed"),
        ("a: 1\nb: *missing\n", 2, "no complete anchor"),
        ("a: &a [*a]\n", 1, "no complete anchor"),
        ("a: 1\nb: {{ .Values.b }}\n", 2, "a key must be"),
        ("a: .inf\n", 1, "not a number"),
        ("a: 1\n<<: 2\n", 2, "only mappings"),
        (b"a: 1\nb: \xff\n", 2, "UTF-8"),
        pytest.param("[" * 1_000_000, 1, "nest", id="very deep"),
        pytest.param("- " * 101, 1, "limit of 100 levels", id="deep"),
        pytest.param(f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a", 2, "limit of 100 levels", id="deep alias"),
        pytest.param(
            "0: &a0 x\n" + "".join(f"{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(30)),
            6,
            "aliases expand",
            id="aliases",
        ),
    ],
)
def test_bad_yaml_is_refused_with_file_line_and_cause(content, line, cause):
    with pytest.raises(RenderError, match=cause) as caught:
        load_all(content, "a.yaml")
    assert (caught.value.file, caught.value.line) == ("a.yaml", line)


def test_an_oversized_file_is_refused():
    with pytest.raises(RenderError, match="32 MiB"):
        load_all(b"#" * (MAX_SIZE + 1), "a.yaml")


def test_dump_keeps_order_and_quotes_only_what_would_be_retyped():
    long = "word " * 50 + "end"
    value = {"z": "y", "on": "1e3", "script": "a\nb\n", "long": long, "é": [1, True]}
    assert dump(value) == f'z: "y"\n"on": "1e3"\nscript: |\n  a\n  b\nlong: {long}\né:\n- 1\n- true\n'


TEXTS = st.text() | st.text("01.e_x-+: \n#") | st.sampled_from([*SCALARS, "<<"])
VALUES = st.recursive(
    TEXTS | st.booleans() | st.none() | st.integers(-(2**63), 2**63),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, database=None)
@given(VALUES)
def test_what_is_dumped_reads_back_the_same(value):
    assert repr(load_all(dump([value]), "a")) == repr([[value]])
