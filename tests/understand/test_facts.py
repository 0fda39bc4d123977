import re
import shutil

import pytest

from bot.adapters.git import git
from bot.adapters.templater import Programs
from bot.domain.errors import PermanentError, TemporaryError
from bot.knowledge.architecture.components import Component, start_order
from bot.knowledge.architecture.diagram import diagram
from tests.understand.conftest import SHOP

SECRET = "Zq8-canary-41xx"
COMPOSE = f"""
services:
  web:
    build: ./site
    ports: ["8080:80"]
    environment: ["API_URL=${{API_URL:-http://api:9000}}"]
  api:
    build: {{context: ., dockerfile: api/Dockerfile}}
    command: serve --password {SECRET}
    environment: {{DB_PASSWORD: {SECRET}}}
    depends_on: {{db: {{condition: service_healthy}}}}
  db: {{image: "postgres:17"}}
"""
SOURCE = {
    "site/Dockerfile": "FROM node:22 AS base\nEXPOSE 9229\nFROM base\nENV PORT=80\nEXPOSE 80\nCMD node index.js\n",
    "site/index.js": "const api = process.env.API_HOST || 'api'\n",
    "api/Dockerfile": "FROM python:3\n",
    "api/main.py": "import os\nos.environ['REGION']\n# once called http://site/hook\n",
}


def test_the_facts_need_no_model(shop):
    assert shop.dependencies() == {
        "cart": ["redis"],
        "catalog": [],
        "checkout": ["cart", "catalog"],
        "frontend": ["cart", "catalog", "checkout"],
        "redis": [],
        "traffic": ["frontend"],
    }
    assert "| `CURRENCY` | `EUR` | ConfigMap shop-settings, [`manifests/config.yaml`]" in shop.page
    assert "- **Source:** [`src/shop/cart.py`](../../../src/shop/cart.py)" in shop.page
    assert "1. `catalog`, `redis`\n2. `cart`\n3. `checkout`" in shop.page
    assert all((shop.file.parent / link).exists() for link in re.findall(r"\]\(([^)#]+)", shop.page))


@pytest.mark.skipif(not (shutil.which("kustomize") and shutil.which("helm")), reason="needs kustomize and helm")
def test_of_several_forms_production_is_described_with_the_file_that_wins(project):
    shutil.copytree(SHOP, project.root, dirs_exist_ok=True)
    project.understand()
    assert "| `SHIPPING_CENTS` | `490` | [`kustomize/overlays/production/checkout.yaml`]" in project.page
    assert "Other forms, not described here: `chart`, `kustomize/base`, `manifests`." in project.page


@pytest.mark.skipif(not shutil.which("helm"), reason="needs helm")
def test_a_chart_is_released_under_the_applications_name(project):
    job = "{apiVersion: batch/v1, kind: Job, metadata: {name: '{{ .Release.Name }}-seed'}}"
    project.write({"Chart.yaml": "{apiVersion: v2, name: any, version: 1.0.0}", "templates/job.yaml": job})
    assert project.dependencies() == {"shop-seed": []}


def test_a_folder_of_a_repository_finds_the_source_and_the_name_above_it(shop):
    git(shop.root, "init")
    report = shop.understand("manifests")
    assert (report["application"], report["components"][0]["source"][0]) == ("shop", "src/shop/cart.py")


def test_a_compose_file_stands_in_for_manifests(project):
    project.write({"compose.yaml": COMPOSE, **SOURCE})
    assert project.dependencies() == {"api": ["db"], "db": [], "web": ["api"]}
    assert "on `node:22`, to run `node index.js`; exposes `9229`, `80`\n" in project.page
    assert "**Read by the code, and not set here:** `REGION`" in project.page


def test_dockerfiles_alone_give_components_and_the_calls_in_their_code(project):
    project.write(SOURCE)
    assert project.dependencies() == {"api": [], "site": ["api"]}
    assert "c_site -.-> c_api" in project.page


def test_secrets_stay_out_and_make_no_diff(project):
    project.write({"compose.yaml": COMPOSE, **SOURCE})
    project.understand()
    assert "`DB_PASSWORD`" in project.page
    assert SECRET not in project.page
    assert not project.understand()["changed"]


def test_a_slip_in_a_manifest_does_not_take_its_component_off_the_page(shop):
    shop.understand()
    before = shop.page
    shop.edit("manifests/cart.yaml", "replicas: 1", "replicas: [1")
    with pytest.raises(PermanentError, match=r"manifests/cart.yaml:\d+"):
        shop.understand()
    assert shop.page == before


def test_what_cannot_be_read_is_named_on_the_page(shop):
    shop.edit("manifests/cart.yaml", "replicas: 1", "replicas: [1")
    assert shop.understand()["problems"][0].startswith("manifests/cart.yaml:")
    assert "could not render them: `manifests/cart.yaml`." in shop.page


def test_a_chart_that_cannot_be_fetched_does_not_hide_the_other_forms(shop, monkeypatch):
    def unreachable(*_):
        raise TemporaryError("the repository does not answer")

    monkeypatch.setattr(Programs, "run", unreachable)
    shop.write({"chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}"})
    report = shop.understand()
    assert (len(report["components"]), report["problems"]) == (6, ["chart: the repository does not answer"])


def test_a_broken_compose_file_is_not_passed_over_for_another(project):
    project.write({"compose.yaml": "services:\n\tweb: {}", "api/compose.yaml": COMPOSE})
    with pytest.raises(PermanentError, match=r"compose.yaml:2"):
        project.understand()


def test_an_empty_folder_and_a_bad_name_are_refused(project):
    with pytest.raises(PermanentError, match="Nothing to describe"):
        project.understand()
    with pytest.raises(PermanentError, match="cannot name an application"):
        project.understand(name="../out")
    assert list(project.root.iterdir()) == []


def test_names_cannot_break_the_diagram():
    names = ["end", 'a"]; click a', "x --> y", "a-b", "a_b", "```", "<b>\n"]
    lines = diagram([Component(name, "Job") for name in names], {("end", "a_b"): True}).split("\n")
    boxes = [re.fullmatch(r'  (\w+)\["(?:[\w .\-]|#\d+;)+"\]', line) for line in lines[1:-1]]
    assert len({box[1] for box in boxes} - {"end"}) == len(names)


def test_components_that_call_each_other_start_together():
    needs = {"a": {"b"}, "b": {"a", "db"}, "db": set(), "web": {"a", "elsewhere"}}
    assert list(start_order(needs)) == [["db"], ["a", "b"], ["web"]]


@pytest.mark.parametrize(("image", "is_its_code"), [("acme/shop-api:1", True), ("acme/weather-api:1", False)])
def test_an_image_named_after_the_application_and_a_folder_is_built_from_that_folder(project, image, is_its_code):
    files = {"api/Dockerfile": "FROM python:3.12", "api/main.py": "import os\nos.environ['REGION']"}
    project.write(files | {"compose.yaml": f"services: {{backend: {{image: '{image}'}}}}"})
    backend = next(each for each in project.understand()["components"] if each["name"] == "backend")
    assert (backend["source"] == ["api"]) is is_its_code
