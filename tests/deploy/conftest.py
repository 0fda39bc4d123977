import json
from contextlib import redirect_stdout
from io import StringIO
from textwrap import dedent

import pytest
import yaml

from bot.adapters.templater import Programs
from bot.cli.main import app
from bot.deployment.bench import Bench
from bot.domain.applications import AppKey
from bot.policy.policies import Policies


class Project:
    """A folder of source, and what `sdo deploy --out` makes of it."""

    def __init__(self, folder):
        self.root, self.out = folder / "shop", folder / "out"
        self.root.mkdir()

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(text if isinstance(text, bytes) else dedent(text).encode())

    def sdo(self, *options):
        with redirect_stdout(StringIO()) as printed:
            self.status = app(["deploy", str(self.root), "--json", *options], result_action="return_value")
        self.report = json.loads(printed.getvalue())
        return self.report

    def draft(self, compose=None, files=(), options=()):
        self.write({**({"compose.yaml": compose} if compose else {}), **dict(files)})
        self.sdo("--out", str(self.out), *options)
        return self

    @property
    def files(self):
        return {path: (self.out / path).read_text() for path in self.report["files"]}

    @property
    def everything(self):
        return json.dumps([self.files, self.report])

    def __getitem__(self, name):
        texts = (text for path, text in self.files.items() if path.startswith(("workloads/", "claims")))
        found = {f"{m['kind']}/{m['metadata']['name']}": m for text in texts for m in yaml.safe_load_all(text)}
        return found.get(name)

    def pod(self, name):
        return next(yaml.safe_load_all(self.files[f"workloads/{name}.yaml"]))["spec"]["template"]["spec"]

    def container(self, name):
        return self.pod(name)["containers"][0]

    def env(self, name):
        """A secret shows as <KEY>."""
        entries = self.container(name).get("env", [])
        return {
            e["name"]: e["value"] if "value" in e else f"<{e['valueFrom']['secretKeyRef']['key']}>" for e in entries
        }

    def ports(self, name):
        return [port["port"] for port in self[f"Service/{name}"]["spec"].get("ports", [])]

    def said(self, kind):
        return "\n".join(f"{note['subject']}: {note['text']}" for note in self.report[kind])


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def bench(tmp_path):
    policies = Policies(lambda _: None)
    return lambda files: Bench(files, AppKey("argocd", "shop"), Programs(tmp_path / "tools"), policies)
