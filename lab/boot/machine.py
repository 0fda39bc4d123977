"""What every step of the boot needs: configuration files, background servers, and a way to await them."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

import httpx2
import jinja2

from lab import layout, tools
from lab.processes import wait_until

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=jinja2.StrictUndefined,
    keep_trailing_newline=True,
)


class Machine(layout.Layout):
    def folder(self, name: str) -> Path:
        path = self.state / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def render(self, template: str, **values: object) -> str:
        return TEMPLATES.get_template(f"{template}.j2").render(
            lab=self,
            tools=tools.PREFIX,
            node_ip=layout.NODE_IP,
            pod_network=layout.POD_NETWORK,
            registry=layout.REGISTRY,
            **values,
        )

    def configure(self, template: str, **values: object) -> Path:
        """Render a template into a configuration file of the same name."""
        path = self.folder("config") / template
        path.write_text(self.render(template, **values))
        return path

    def serve(self, name: str, *command: str | Path, env: Mapping[str, str] | None = None) -> None:
        """Start a server that runs for as long as the lab does, with its output in logs/NAME.log."""
        # Most are written in Go, and a lab runs short of CPU long before it does of memory.
        env = {"GOGC": "300", **os.environ, **(env or {})}
        with (self.logs / f"{name}.log").open("w") as log:
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env)

    def wait_for_http(self, name: str, url: str) -> None:
        with httpx2.Client() as client:

            def answers() -> bool:
                try:
                    return client.get(url).is_success
                except httpx2.TransportError:
                    return False

            wait_until(answers, f"{name} (see {self.logs / name}.log)")


def write_private(path: Path, text: str) -> None:
    """Write credentials where only root can read them."""
    path.touch(mode=0o600)
    path.write_text(text)
