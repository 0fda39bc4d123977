"""The lab's command line. SDO_LAB names the lab to act on."""

import sys
import threading
from contextlib import suppress
from typing import Annotated

from cyclopts import App, Parameter

from lab import gitea, tools
from lab.cluster import Lab
from lab.processes import LabError

app = App(name="lab", help="A sealed Kubernetes with Argo CD, Gitea and a registry.", version_flags=[])


@app.command
def install(*, renderers: bool = False) -> None:
    """Install the programs, and print the folder that holds them.

    Parameters
    ----------
    renderers
        Only Helm and Kustomize, in the user's cache. Needs no root.
    """
    print(tools.install_renderers() if renderers else tools.install())


@app.command
def up() -> None:
    """Start the lab, and leave it running."""
    lab = Lab()
    lab.up(detach=True)
    print(f"Lab {lab.name} is up. Its logs are in {lab.state / 'logs'}.")


@app.command
def down() -> None:
    """Stop the lab and delete its state."""
    Lab().down()


# Every word belongs to the command, `--help` and `--` too.
@app.command(name="exec", help_flags=[], end_of_options_delimiter="")
def run_inside(*command: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> int:
    """Run a command inside the lab, as the cluster's administrator."""
    return Lab().run(*command)


@app.command(name="open")
def open_to_browser() -> None:
    """Serve Gitea and Argo CD's API on this machine's loopback, until interrupted."""
    lab = Lab()
    argocd_password = lab.argocd_password()
    with lab.forward() as urls, suppress(KeyboardInterrupt):
        print(f"Gitea    {urls.gitea}  ({gitea.OWNER} / {gitea.password_of(gitea.OWNER)})")
        print(f"Argo CD  {urls.argocd}/api/v1/applications  (admin / {argocd_password}; API only, no web UI)")
        print("Press Ctrl-C to stop forwarding.", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    try:
        app()
    except LabError as error:
        sys.exit(f"lab: {error}")
