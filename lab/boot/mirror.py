"""The lab's own controllers see the cluster through this: every object of a kind, kept current by a watch."""

import json
import ssl
import threading
from collections.abc import Callable

import httpx2
import yaml

from lab.boot.kubernetes import certificate_of
from lab.boot.machine import Machine
from lab.layout import Manifest

Objects = dict[str, Manifest]  # By uid.


def mirror(machine: Machine, path: str, changed: Callable[[Objects], None]) -> None:
    """Call `changed` from a thread with all the objects, now and after each change."""
    config = yaml.safe_load(machine.kubeconfig.read_text())
    client = httpx2.Client(
        base_url=config["clusters"][0]["cluster"]["server"],
        headers={"Authorization": f"Bearer {config['users'][0]['user']['token']}"},
        verify=ssl.create_default_context(cafile=certificate_of(machine)),
        timeout=None,
    )
    threading.Thread(target=_follow, args=(client, path, changed), daemon=True).start()


def _follow(client: httpx2.Client, path: str, changed: Callable[[Objects], None]) -> None:
    while True:
        listing = client.get(path).raise_for_status().json()
        objects = {item["metadata"]["uid"]: item for item in listing["items"]}
        changed(dict(objects))
        since = {"watch": "true", "resourceVersion": listing["metadata"]["resourceVersion"]}
        with client.stream("GET", path, params=since) as response:
            for event in map(json.loads, response.iter_lines()):
                if event.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
                    break
                uid = event["object"]["metadata"]["uid"]
                objects[uid] = event["object"]
                if event["type"] == "DELETED":
                    del objects[uid]
                changed(dict(objects))
