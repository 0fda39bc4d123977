import pytest

from bot.manifests.diff import changes
from bot.manifests.restore import restore
from bot.manifests.undo.search import MAX_RENDERS_PER_PLAN

WEB = """\
# The storefront.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {tier: front, team: a}}
spec:
  replicas: 2  # One for each zone.
  containers:
    - image: 'web:1'
      name: web
      args: [--port, "80"]
      env:
        # Where the carts are.
        - name: CART
          value: cart:80

        - name: LEVEL
          value: info
      resources: {}
"""
SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports:\n  - port: 80\n"
POLICY = "apiVersion: v1\nkind: Policy\nmetadata: {name: deny}\n"
CHART = {"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}"}


class History:
    """Two revisions of the folder `app`, and the undo between them."""

    def __init__(self, repo):
        self.repo, self.renders = repo, 0

    def undo(self, earlier, current, fields):
        """The files after undoing the changes whose description contains one of `fields`."""
        self.current = dict.fromkeys(earlier) | current
        earlier = dict.fromkeys(current) | earlier
        wanted = None
        if fields is not None:
            back = changes(self.render({}), self.render(earlier))
            wanted = [c for c in back if any(field in f"{c.resource} {c.field}" for field in fields)]
            assert wanted
        differing = [path for path in earlier if earlier[path] != self.current[path]]
        self.renders = 0
        undone = restore(
            {p: self.current[p] for p in differing}, {p: earlier[p] for p in differing}, self.render, wanted
        )
        return undone and {path: text for path, text in (self.current | undone).items() if text is not None}

    def render(self, overlay):
        self.renders += 1
        self.repo.write({f"app/{path}": text for path, text in (self.current | overlay).items()})
        return self.repo.render()


@pytest.fixture
def history(repo):
    return History(repo)


def edited(text, *edits):
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    return text


CART = "        # Where the carts are.\n        - name: CART\n          value: cart:80\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("wanted_change", "fault", "field"),
    [
        (("team: a", "team: b"), ("tier: front", "tier: back"), "tier"),
        (("team: a", "team: a, new: x"), ("tier: front, ", ""), "tier"),
        (("each zone", "every zone"), ("replicas: 2", "replicas: 0"), "replicas"),
        (("replicas: 2", "min: &n 1\n  max: *n\n  replicas: &r 2"), ("&r 2", "&r 0"), "replicas"),
        (("info", "debug"), ("image: 'web:1'\n      ", ""), "image"),
        (("web:1", "web:2"), ("- image", "- tty: true\n      image"), "tty"),
        (("web:1", "web:2"), ('[--port, "80"]', "[--prot]"), "args"),
        (("info", "debug"), (CART, ""), "CART"),
        (("info", "debug"), (CART.partition("\n")[2], ""), "CART"),
        (("info", "debug"), ("name: CART", "name: CRAT"), "env[C"),
        (("cart:80\n", "cart:80\n        - name: PAY\n          value: cart:80\n"), (CART, ""), "CART"),
        (
            ("resources: {}", "resources:\n        cpu: 1"),
            ("cpu: 1", "cpu: 1\n        memory: 1Mi"),
            "memory",
        ),
        (
            ("web:1", "web:2"),
            ("      resources", "      probe:\n        http: {port: 1}\n      resources"),
            "probe",
        ),
        (("web:1", "web:2"), ("  containers:", "  replicas: 0\n  containers:"), "replicas"),
    ],
)
def test_the_fault_is_undone_and_the_wanted_change_stays(history, wanted_change, fault, field, newline):
    earlier, expected, current = (
        {"web.yaml": "\ufeff" + edited(WEB, *edits).replace("\n", newline).rstrip()}
        for edits in ([], [wanted_change], [wanted_change, fault])
    )
    assert history.undo(earlier, current, [field]) == expected


def test_a_reindented_file_gets_its_entry_back_at_the_new_depth(history):
    earlier = SERVICE + "  - port: 443\n    name: tls\n"
    current = SERVICE.replace("  - port", "      - port")
    expected = current + "      - port: 443\n        name: tls\n"
    assert history.undo({"a.yaml": earlier}, {"a.yaml": current}, ["ports"]) == {"a.yaml": expected}


@pytest.mark.parametrize(
    ("earlier", "current", "expected"),
    [("\n  b: 1\n  c: 1", " {b: 2, c: 2}", " {b: 1, c: 2}"), ("\n  b:\n    x: 1", " {b: 2}", "\n  b:\n    x: 1")],
)
def test_a_change_of_style_is_undone_only_if_it_must_be(history, earlier, current, expected):
    earlier, current, expected = ({"a.yaml": f"kind: A\na:{text}\n"} for text in (earlier, current, expected))
    assert history.undo(earlier, current, ["a.b"]) == expected


def test_json_keeps_its_commas(history):
    earlier = '{\n  "kind": "A",\n  "b": 1,\n  "c": 2\n}\n'
    current = '{\n  "kind": "A",\n  "b": 5\n}\n'
    assert history.undo({"a.json": earlier}, {"a.json": current}, [" c"]) == {"a.json": earlier.replace("1", "5")}


@pytest.mark.parametrize(
    ("earlier", "current", "field", "expected"),
    [
        ({"a.yaml": f"{SERVICE}---\n{WEB}"}, {"a.yaml": WEB + "x: 1\n"}, "Service", None),
        ({"a.yaml": WEB}, {"a.yaml": f"{POLICY}---\n{WEB}---\n{SERVICE}"}, "Policy", f"{WEB}---\n{SERVICE}"),
        ({}, {"a.yaml": f"{SERVICE}---\n{POLICY}"}, "Policy", SERVICE),
        ({"a.yaml": f"{SERVICE}---\n{POLICY}"}, {}, "Service", SERVICE),
    ],
)
def test_documents_come_and_go_one_by_one(history, earlier, current, field, expected):
    assert history.undo(earlier, current, [field]) == {"a.yaml": expected or earlier["a.yaml"] + "x: 1\n"}


def test_files_come_and_go_whole(history):
    earlier, current = {"a.yaml": WEB, "b.yaml": SERVICE}, {"a.yaml": WEB + "x: 1\n", "c.yaml": POLICY}
    assert history.undo(earlier, current, ["Service", "Policy"]) == {
        "a.yaml": WEB + "x: 1\n",
        "b.yaml": SERVICE,
    }


@pytest.mark.parametrize("others", [{}, {"b.yaml": SERVICE, "c.yaml": POLICY}])
def test_a_resource_that_changed_files_is_mended_where_it_is_now(history, others):
    earlier = {"all.yaml": "---\n".join([*others.values(), WEB])}
    expected = others | {"web.yaml": edited(WEB, ("web:1", "web:2"))}
    current = others | {"web.yaml": edited(expected["web.yaml"], ("replicas: 2", "replicas: 0"))}
    assert history.undo(earlier, current, ["replicas"]) == expected


def test_a_resource_returns_with_its_mention_in_the_kustomization(history):
    def revision(resources, level):
        generator = f"configMapGenerator: [{{name: env, literals: [A=1, LEVEL={level}]}}]\n"
        return {"kustomization.yaml": f"resources: [{', '.join(resources)}]\n{generator}"} | resources

    earlier, current = revision({"a.yaml": SERVICE}, "info"), revision({"b.yaml": POLICY}, "debug")
    assert history.undo(earlier, current, ["Service"]) == revision({"a.yaml": SERVICE, "b.yaml": POLICY}, "debug")


def test_a_template_is_undone_word_by_word(history):
    template = "kind: A\nspec: {port: {{ add 1 79 }}, size: {{ 1 }}}\n{{- if true }}\nx: 1\n{{- end }}\n"
    expected = edited(template, ("{{ 1 }}", "{{ 2 }}"), ("{{- if true }}\n", ""), ("{{- end }}\n", ""))
    revisions = [CHART | {"templates/a.yaml": text} for text in (template, expected.replace("79", "80"), expected)]
    assert history.undo(*revisions[:2], ["port"]) == revisions[2]


def test_of_two_undos_that_would_do_the_narrower_is_taken(history):
    template = "kind: A\nport: {{ .Values.own | default .Values.port }}\nother: {{ .Values.port }}\n"
    earlier, current, expected = (
        CHART | {"templates/a.yaml": template, "values.yaml": values}
        for values in ("port: 80\nown: 80\n", "port: 81\n", "port: 81\nown: 80\n")
    )
    assert history.undo(earlier, current, [" port"]) == expected


def settings(values):
    return {"a.yaml": "kind: A\n" + "".join(f"key{index}: {value}\n" for index, value in enumerate(values))}


def test_a_likely_undo_among_hundreds_is_tried_first(history):
    expected = settings([2] * 150 + [1] + [2] * 149)
    assert history.undo(settings([1] * 300), settings([2] * 300), ["key150"]) == expected
    assert history.renders == 2


def test_an_undo_that_nothing_hints_at_is_found_by_bisection(history):
    def revision(values):
        template = "kind: A\nsum: {{ add .Values.key150 1000 }}"
        return CHART | {"templates/a.yaml": template, "values.yaml": settings(values)["a.yaml"]}

    assert history.undo(revision([1] * 200), revision([2] * 200), ["sum"]) == revision([2] * 150 + [1] + [2] * 49)
    assert history.renders < 25


def test_the_search_is_bounded_and_still_does_the_job(history):
    assert history.undo(settings([1] * 300), settings([2] * 300), ["key"]) == settings([1] * 300)
    assert history.renders <= MAX_RENDERS_PER_PLAN + 1


def test_what_no_undo_achieves_is_none(history):
    history.undo(settings([1]), settings([2]), ["key0"])
    [change] = changes(history.render({}), history.render(settings([3])))
    assert restore(settings([2]), settings([1]), history.render, [change]) is None


@pytest.mark.parametrize(
    "fault",
    [
        ("      name: web\n      args", "     name: web\n     args"),
        ("name: web\n", "name: web: x\n"),
        ("team: a}}", "team: a}"),
        ("'web:2'", "'web:2"),
        ("kind: Deployment\n", ""),
    ],
)
def test_sources_that_do_not_render_get_the_smallest_undo_that_renders(history, fault):
    expected = edited(WEB, ("web:1", "web:2"), ("tier: front", "tier: back"))
    assert history.undo({"a.yaml": WEB}, {"a.yaml": edited(expected, fault)}, None) == {"a.yaml": expected}


def test_rendering_again_may_not_cost_a_resource(history):
    earlier = {"kustomization.yaml": "resources:\n- a.yaml\n- b.yaml\n", "a.yaml": SERVICE, "b.yaml": POLICY}
    current = earlier | {"kustomization.yaml": "resources:\n- typo.yml\n- b.yaml\nnamespace: prod\n"}
    expected = earlier | {"kustomization.yaml": earlier["kustomization.yaml"] + "namespace: prod\n"}
    assert history.undo(earlier, current, None) == expected
