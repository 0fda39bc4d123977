import json
import shutil
from pathlib import Path

import pytest

from bot.cli.check import run
from bot.domain.errors import PermanentError

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
    spec:
      containers:
        - name: cart
          image: shop:1
          ports:
            - containerPort: 8080
"""
SERVICE = """\
apiVersion: v1
kind: Service
metadata:
  name: cart
spec:
  selector: {app: cart}
  ports:
    - port: 80
      targetPort: 8080
"""
ASTRAY = SERVICE.replace("8080", "8000")
MOVED = DEPLOYMENT.replace("8080", "8000")
CHART = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("GITHUB_ACTIONS", "GITHUB_WORKSPACE", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


@pytest.fixture
def check(capsys):
    def check(files, path=".", values=()):
        write(files)
        status = run(Path(path), values=list(map(Path, values)), as_json=True)
        found = json.loads(capsys.readouterr().out)["findings"]
        assert status == any(finding["severity"] == "error" for finding in found)
        return [f"{finding['severity']} {finding['file']}:{finding['line']}" for finding in found]

    return check


def test_json_holds_the_documented_fields(capsys):
    write({"app/cart.yaml": f"{DEPLOYMENT}---\n{ASTRAY}"})
    assert run(Path("app"), values=[], as_json=True) == 1
    message = "Deployment/cart declares no port 8000; it has 8080"
    finding = {"severity": "error", "resource": "Service/cart", "message": message, "file": "app/cart.yaml", "line": 26}
    assert json.loads(capsys.readouterr().out) == {"findings": [finding]}


def test_the_report_says_where_what_and_how_much_was_checked(capsys):
    write({"cart.yaml": DEPLOYMENT, "service.yaml": ASTRAY})
    run(Path(), values=[], as_json=False)
    assert capsys.readouterr().out.splitlines() == [
        "error   service.yaml:9  Service/cart",
        "        target-port: Deployment/cart declares no port 8000; it has 8080",
        "",
        "1 error, 0 warnings in 2 resources",
    ]


@pytest.mark.parametrize("as_json", [False, True])
def test_annotations_are_escaped_and_leave_json_whole(capsys, monkeypatch, as_json):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    write({"a,b.yaml": DEPLOYMENT.replace("shop:1", '"shop:5%\\n::notice::x"')})
    run(Path(), values=[], as_json=as_json)
    printed = capsys.readouterr()
    commands = [
        line for line in (printed.err if as_json else printed.out).splitlines() if line.strip().startswith("::")
    ]
    assert commands == [
        "::error file=a%2Cb.yaml,line=14,title=Deployment/cart (image)::shop:5%25%0A::notice::x is no valid image name"
    ]


def test_warnings_alone_pass(check):
    assert check({"service.yaml": SERVICE}, "service.yaml") == ["warning service.yaml:6"]


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_files_as_people_save_them_give_the_same_line(check, line_end):
    saved = "\ufeff" + ASTRAY.replace("\n", line_end)
    assert check({"a/cart.yml": DEPLOYMENT, "b/service.yaml": saved, "package.json": "{}"}) == [
        "error b/service.yaml:9"
    ]


def test_a_file_in_utf_16_is_checked_too(check):
    Path("service.yaml").write_text(ASTRAY, encoding="utf-16")
    [finding] = check({"cart.yaml": DEPLOYMENT})
    assert finding.startswith("error service.yaml:")


def test_the_line_is_that_of_the_end_that_is_wrong(check):
    mislabelled = DEPLOYMENT.replace("labels: {app: cart}", "labels: {app: basket}")
    assert set(check({"cart.yaml": mislabelled, "service.yaml": SERVICE})) == {"error cart.yaml:10"}


def test_an_address_in_a_long_value_is_placed_on_its_own_line(check):
    settings = (
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a.ini: |\n    x = 1\n    url = http://ledger\n"
    )
    assert check({"settings.yaml": settings}) == ["warning settings.yaml:7"]


def test_a_broken_file_is_an_error_and_the_others_are_still_checked(check):
    broken = SERVICE.replace("  selector", "\tselector")
    assert check({"bad.yaml": broken, "cart.yaml": f"{DEPLOYMENT}---\n{ASTRAY}"}) == [
        "error bad.yaml:6",
        "error cart.yaml:26",
    ]


def test_checking_nothing_is_an_error(check):
    assert check({"notes.yaml": "a: 1"}) == ["error .:None"]


def test_a_missing_path_is_named():
    with pytest.raises(PermanentError, match="absent does not exist"):
        run(Path("absent"), values=[], as_json=True)


def test_folders_that_define_the_same_resources_are_checked_apart(check):
    files = {"dev/a.yaml": DEPLOYMENT, "dev/b.yaml": ASTRAY, "live/a.yaml": MOVED, "live/b.yaml": ASTRAY}
    assert check(files) == ["error dev/b.yaml:9"]


@pytest.mark.parametrize(("target", "errors"), [("8000", []), ("9000", ["error service.yaml:9"])])
def test_beside_alternatives_an_error_must_hold_for_each(check, target, errors):
    found = check({"new.yaml": MOVED, "old.yaml": DEPLOYMENT, "service.yaml": SERVICE.replace("8080", target)})
    assert found == [*errors, "warning new.yaml:1", "warning old.yaml:1"]


@needs("kustomize")
def test_a_base_is_checked_through_its_overlays(check):
    patch = "patches: [{target: {kind: Service}, patch: '- {op: add, path: /spec/ports/0/targetPort, value: 8080}'}]"
    files = {
        "base/kustomization.yaml": "resources: [cart.yaml, service.yaml]",
        "base/cart.yaml": DEPLOYMENT,
        "base/service.yaml": ASTRAY,
        "part/kustomization.yaml": "kind: Component\npatches: [{path: absent.yaml}]",
        "live/kustomization.yaml": f"resources: [../base]\n{patch}",
    }
    assert check(files) == []
    assert check({"dev/kustomization.yaml": "resources: [../base]"}) == ["error base/service.yaml:9"]


def test_what_cannot_be_rendered_here_is_not_passed_in_silence(check):
    remote = {"remote/kustomization.yaml": "resources: [https://git.example.com/base]"}
    assert check(remote) == ["error .:None", "warning remote:None"]
    assert check({"cart.yaml": DEPLOYMENT}) == ["warning remote:None"]


@needs("helm")
def test_a_charts_finding_is_placed_in_the_values_that_win(check):
    files = {
        "chart/Chart.yaml": CHART,
        "chart/values.yaml": "target: 8080\n",
        "chart/templates/cart.yaml": DEPLOYMENT,
        "chart/templates/service.yaml": SERVICE.replace("8080", "{{ .Values.target }}"),
        "live.yaml": "# Production\ntarget: 8000\n",
    }
    assert check(files, "chart") == []
    assert check({}, "chart", ["live.yaml"]) == ["error live.yaml:2"]


@needs("helm")
def test_a_failing_template_is_an_error_at_its_line(check):
    files = {"chart/Chart.yaml": CHART, "chart/templates/a.yaml": '\n{{ fail "set a tag" }}'}
    assert check(files) == ["error chart/templates/a.yaml:2"]


@needs("helm")
def test_a_template_that_gives_broken_yaml_is_placed_on_its_own_line(check):
    template = "{{- /* Two\nlines */ -}}\n{{- if true }}\n" + DEPLOYMENT.replace(" image", "image") + "{{- end }}"
    assert check({"Chart.yaml": CHART, "templates/a.yaml": template}) == ["error templates/a.yaml:17"]


@needs("kustomize")
@pytest.mark.parametrize(
    ("rest", "patch", "place"),
    [
        ("- gone.yaml", "", "kustomization.yaml:3"),
        ("- copy.yaml", "", "kustomization.yaml:3"),
        ("# namspace\nnamspace: a", "", "kustomization.yaml:4"),
        ("patches: [{path: patch.yaml}]", SERVICE.replace("name: cart", "name: carts"), "patch.yaml:4"),
        ("patches: [{path: patch.yaml}]", SERVICE.replace("  ports", "\tports"), "patch.yaml:7"),
        ("patches:\n- {target: {kind: Service}, path: patch.yaml}", "- op: remove\n  path: /a/b", "patch.yaml:2"),
    ],
)
def test_a_failing_kustomization_is_an_error_at_its_line(check, rest, patch, place):
    files = {"kustomization.yaml": f"resources:\n- cart.yaml\n{rest}", "cart.yaml": SERVICE, "copy.yaml": SERVICE}
    assert check(files | {"patch.yaml": patch}) == [f"error {place}"]


@needs("kustomize")
def test_a_component_by_itself_is_not_blamed_for_what_its_overlay_brings(check):
    files = {"kustomization.yaml": "kind: Component\npatches: [{path: patch.yaml}]", "patch.yaml": SERVICE}
    assert check(files) == ["warning .:None"]


@pytest.mark.parametrize("use", ["resources: [a.yaml]", "patches: [{path: a.yaml}]"])
def test_aliases_are_refused_before_kustomize_expands_them(check, monkeypatch, use):
    monkeypatch.setenv("PATH", "")
    levels = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(6))
    assert check({"kustomization.yaml": use, "a.yaml": "a0: &a0 x\n" + "".join(levels)}) == ["error a.yaml:6"]


@pytest.mark.parametrize("link", ["link.yaml", "part/kustomization.yaml", "part/Chart.yaml", "chart/templates/a.yaml"])
@pytest.mark.parametrize("sign_of_git", [".git/HEAD", "README"])
def test_a_link_out_of_the_checkout_is_not_read_and_spoils_nothing_else(capsys, link, sign_of_git):
    write({"secret": "kind: *hunter2", f"app/{sign_of_git}": "", "app/cart.yaml": f"{DEPLOYMENT}---\n{ASTRAY}"})
    write({"app/chart/Chart.yaml": CHART} if link.startswith("chart") else {})
    Path("app", link).parent.mkdir(exist_ok=True)
    Path("app", link).symlink_to(Path("secret").absolute())
    run(Path("app"), values=[], as_json=True)
    printed = capsys.readouterr().out
    assert ("hunter2" in printed, "leads outside" in printed, "no port 8000" in printed) == (False, True, True)


@pytest.mark.parametrize(("link", "values"), [("app/live.yaml", "app/live.yaml"), ("app/values.yaml", "mine.yaml")])
def test_value_files_open_no_way_out_of_the_checkout(capsys, link, values):
    write({"secret": "a: *hunter2", "mine.yaml": "", "app/.git/HEAD": "", "app/Chart.yaml": CHART})
    Path(link).symlink_to("../secret")
    assert run(Path("app"), values=[Path(values)], as_json=True) == 1
    assert "leads outside" in capsys.readouterr().out


@needs("kustomize")
@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("images:\n- {name: shops, newTag: '2'}", ["error kustomization.yaml:3"]),
        ("images:\n- {name: ledger, newTag: '2'}", ["warning kustomization.yaml:3"]),
        ("images:\n- {name: shop, newName: 'example.com:5000/shop', newTag: '2'}", []),
        ("patches:\n- {target: {name: carts}, path: label.yaml}", ["error kustomization.yaml:3"]),
        ("patches:\n- {target: {name: 'c.*'}, path: label.yaml}", []),
        ("patches:\n- {target: {name: cart}, path: label.yaml}\nnamePrefix: live", []),
    ],
)
def test_an_entry_of_a_kustomization_that_names_nothing_is_found(check, entries, expected):
    label = "- {op: add, path: /metadata/labels, value: {team: shop}}"
    files = {"kustomization.yaml": f"resources: [cart.yaml]\n{entries}", "cart.yaml": DEPLOYMENT, "label.yaml": label}
    assert check(files) == expected
