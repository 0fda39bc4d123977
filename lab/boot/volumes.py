"""Nothing provisions volumes here, so the default class has a stock of ready-made ones, emptied after each use."""

import json
import shutil
from pathlib import Path

from lab.boot.machine import Machine
from lab.boot.mirror import Objects, mirror

VOLUMES = 40


def start(machine: Machine) -> None:
    folders = {f"volume-{number}": machine.folder("volumes") / f"volume-{number}" for number in range(VOLUMES)}
    for folder in folders.values():
        _create(folder)
    machine.kubectl("create", "--filename=-", input=machine.render("volumes.yaml", folders=folders.values()))
    recycled: set[str] = set()  # Claims' uids: the watch goes on showing a volume as it was, for a moment.

    def recycle(volumes: Objects) -> None:
        for volume in volumes.values():
            name, claim = volume["metadata"]["name"], volume["spec"].get("claimRef", {}).get("uid")
            if name in folders and volume["status"].get("phase") == "Released" and claim and claim not in recycled:
                recycled.add(claim)
                shutil.rmtree(folders[name])
                _create(folders[name])
                machine.kubectl("patch", "persistentvolume", name, "--patch", json.dumps({"spec": {"claimRef": None}}))

    mirror(machine, "/api/v1/persistentvolumes", recycle)


def _create(folder: Path) -> None:
    folder.mkdir()
    folder.chmod(0o777)
