"""Container images made from the host's Debian programs, since nothing can be pulled inside the seal."""

import re
import tarfile
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from lab import tools
from lab.layout import REGISTRY
from lab.processes import locked, run

LAYERS = tools.PREFIX / "layers"
PYTHON_IMAGE = f"{REGISTRY}/python:3"


def push_base_images() -> None:
    """Push pause, redis and python. Like every push, this must run on the lab's network."""
    busybox = _program_layer(tools.BIN / "busybox", static=True)
    push("pause:1", busybox, entrypoint=["busybox", "sleep", "inf"])
    redis = _program_layer(tools.BIN / "redis-server")
    push("redis:7", redis, entrypoint=["redis-server"])
    python = Path("/usr/bin/python3")
    standard_library = Path("/usr/lib", python.resolve().name)
    push("python:3", _program_layer(python, standard_library), entrypoint=["python3"])


def push_python_image(name: str, source: Path) -> None:
    """Push an image that has the source folder at /app, on top of Python."""
    with tempfile.NamedTemporaryFile(suffix=".tar") as layer:
        with tarfile.open(layer.name, "w") as archive:
            archive.add(source, "app")
        run(
            *(tools.BIN / "crane", "mutate", PYTHON_IMAGE, f"--append={layer.name}"),
            *("--workdir=/app", "--env=PYTHONUNBUFFERED=1", f"--tag={REGISTRY}/{name}"),
        )


def push(name: str, layer: Path, entrypoint: Sequence[str], path: str = "/usr/bin") -> None:
    image, crane = f"{REGISTRY}/{name}", tools.BIN / "crane"
    platform = f"linux/{run('dpkg', '--print-architecture').strip()}"
    run(crane, "append", "--oci-empty-base", f"--new_layer={layer}", f"--new_tag={image}")
    run(
        *(crane, "mutate", image, f"--set-platform={platform}"),
        *(f"--env=PATH={path}", *([f"--entrypoint={','.join(entrypoint)}"] if entrypoint else [])),
    )


def _program_layer(program: Path, *folders: Path, static: bool = False) -> Path:
    """A program in /usr/bin, its folders and their shared libraries; cached until the program changes."""
    layer = LAYERS / f"{program.name}-{program.stat().st_mtime_ns}.tar.gz"
    with locked(LAYERS):
        if not layer.exists():
            files = [path for folder in folders for path in folder.rglob("*") if _is_needed(path)]
            if not static:
                files += shared_libraries([program, *(path for path in files if path.suffix == ".so")])
            write_layer(layer, {Path("/usr/bin", program.name): program} | {path: path for path in files})
    return layer


def _is_needed(path: Path) -> bool:
    # Python's config-* folder holds what compilers link against, and outweighs the rest.
    return path.is_file() and not path.parent.name.startswith("config-")


def shared_libraries(binaries: Iterable[Path]) -> list[Path]:
    listing = run("ldd", *binaries)
    return sorted({Path(library) for library in re.findall(r"(/\S+) \(0x", listing)})


def write_layer(layer: Path, files: Mapping[Path, Path]) -> None:
    unfinished = layer.with_suffix(".part")
    with tarfile.open(unfinished, "w:gz", compresslevel=1, dereference=True) as archive:
        for destination, source in files.items():
            archive.add(source, destination.relative_to("/"))
    unfinished.rename(layer)
