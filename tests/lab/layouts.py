"""What the tests of layouts share: their data, a chart repository, and Applications."""

from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import yaml

from lab.processes import run

DATA = Path(__file__).with_name("layouts.yaml").read_text()


@contextmanager
def chart_repository(lab, folder):
    """Serves two versions of the chart `store` on the lab's loopback, and gives the URL."""
    for path, text in yaml.safe_load(DATA)["chart"].items():
        (folder / "store" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "store" / path).write_text(text)
    for version in ("1.0.0", "1.1.0"):
        run(lab.bin / "helm", "package", "store", f"--version={version}", cwd=folder)
    run(lab.bin / "helm", "repo", "index", ".", cwd=folder)
    with lab.network():
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    with server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def application(name, sources):
    """With no sync policy, so that nothing runs."""
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": "argocd", "labels": {"test": "layouts"}},
        "spec": {
            "project": "default",
            "destination": {"server": "https://kubernetes.default.svc", "namespace": name},
            **({"sources": sources} if len(sources) > 1 else {"source": sources[0]}),
        },
    }
