"""The lab's command line. SDO_LAB names the lab to act on."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

from cyclopts import App, Parameter

from bot.cli.terminal import console
from lab import gitea, tools
from lab.cluster import Lab
from lab.faults import FAULTS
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


@app.command
def live(fault: str = "redis-host") -> None:
    """Start a lab, play one incident on it, and keep it open for a browser until you press Enter."""
    from lab.live import play

    with _temporary("live", fault) as lab, lab.forward() as urls:
        play(lab, fault, console())
        print(f"Both pull requests: {urls.gitea}/{gitea.OWNER}/shop/pulls?state=all")
        if sys.stdin.isatty():
            input(f"Sign in as {gitea.OWNER} / {gitea.password_of(gitea.OWNER)}. Press Enter to stop the lab. ")


@app.command
def sweep(*faults: str) -> int:
    """Run these faults, or all, against SDO with no model. Fails if one is missed or wrongly repaired."""
    from lab.sweep import sweep

    outcomes = set()
    with _temporary("sweep", *faults) as lab:
        for result in sweep(lab, faults or list(FAULTS)):
            print(f"{result.fault:28}{result.outcome:12}{result.seconds:4.0f} s", flush=True)
            outcomes.add(result.outcome)
    return int(bool(outcomes & {"wrong", "missed"}))


@app.command
def record() -> None:
    """Record the incident of `sdo demo` again."""
    from lab.record import record

    with _temporary("record") as lab:
        print(record(lab))


@contextmanager
def _temporary(purpose: str, *faults: str) -> Iterator[Lab]:
    if unknown := set(faults) - FAULTS.keys():
        raise LabError(f"no fault called {', '.join(sorted(unknown))}; there are {', '.join(FAULTS)}")
    lab = Lab(f"{purpose}-{os.getpid()}")
    print("Starting a cluster. The first time, its programs are installed.", file=sys.stderr)
    try:
        lab.up()
        yield lab
    finally:
        lab.down()


if __name__ == "__main__":
    try:
        app()
    except LabError as error:
        sys.exit(f"lab: {error}")
