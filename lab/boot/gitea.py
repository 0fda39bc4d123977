"""Gitea, with its three users and their tokens."""

import json
import shutil

import httpx2

from lab.boot.machine import Machine, write_private
from lab.gitea import OWNER, URL, USERS, password_of
from lab.layout import GITEA_PORT
from lab.processes import run

# Gitea refuses to run as root.
UNPRIVILEGED = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")
SCOPES = ["write:issue", "write:repository", "write:user"]


def start(machine: Machine) -> None:
    home = machine.folder("gitea")
    config = machine.configure("gitea.ini", port=GITEA_PORT)
    for path in (home, config):
        shutil.chown(path, "nobody")
    gitea = (*UNPRIVILEGED, "env", f"HOME={home}", "USER=nobody", "gitea", "-w", home, "-c", config)

    machine.serve("gitea", *gitea, "web")
    machine.wait_for_http("gitea", f"{URL}/api/healthz")
    for user in USERS:
        run(
            *(*gitea, "admin", "user", "create", f"--username={user}", f"--email={user}@example.com"),
            *(f"--password={password_of(user)}", "--must-change-password=false", f"--admin={user == OWNER}"),
        )
    write_private(machine.gitea_tokens, json.dumps({user: _create_token(user) for user in USERS}))


def _create_token(user: str) -> str:
    response = httpx2.post(
        f"{URL}/api/v1/users/{user}/tokens",
        auth=(user, password_of(user)),
        json={"name": "lab", "scopes": SCOPES},
        timeout=60,
    )
    return str(response.raise_for_status().json()["sha1"])
