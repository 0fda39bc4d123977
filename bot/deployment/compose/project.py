"""A whole project: its files merged, with `include`, `extends`, `env_file` and profiles worked out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from posixpath import dirname, join, splitext
from typing import Any

from bot.deployment.compose.documents import documents, merge, mistake
from bot.deployment.compose.long_forms import long_form
from bot.deployment.compose.variables import Variables
from bot.deployment.folder import Folder, beside
from bot.deployment.notes import Notes
from bot.domain.errors import RenderError
from bot.domain.values import Json

FILE_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
MOST_FILES_READ = 200
MOST_EXTENDED = 20
MOST_SERVICES = 500
_SECTIONS = ("services", "volumes", "secrets", "configs", "networks")


@dataclass
class Project:
    files: list[str]
    services: dict[str, Json]
    volumes: Json = field(default_factory=dict)
    secrets: Json = field(default_factory=dict)
    configs: Json = field(default_factory=dict)
    networks: Json = field(default_factory=dict)


def with_override(folder: Folder, path: str) -> list[str]:
    """The files that `docker compose` takes when it is given none."""
    stems = (splitext(join(dirname(path), name))[0] for name in FILE_NAMES)
    overrides = (f"{stem}.override{extension}" for stem in stems for extension in (".yaml", ".yml"))
    return [path, *list(filter(folder.is_file, overrides))[:1]]


class Reader:
    def __init__(self, folder: Folder, notes: Notes) -> None:
        self._folder, self._notes = folder, notes
        self._files_read = 0
        self._extended: dict[str, Json] = {}

    def project(self, files: Sequence[str], variables: Variables, profiles: Sequence[str]) -> Project:
        model = self._model(files, variables)
        services = model.pop("services")
        if not 0 < len(services) <= MOST_SERVICES:
            raise RenderError(f"expected 1 to {MOST_SERVICES} services under `services`", files[0], 1)
        for name, service in services.items():
            if not (service.get("image") or service.get("build")):
                raise mistake(f"the service {name} has neither `image` nor `build`", name)
            for other, how in (service.get("depends_on") or {}).items():
                if other not in services and how.get("required") != "false":
                    raise mistake(f"{name} depends on {other}, which is no service", other)
        return Project(list(files), self._active(services, profiles), **model)

    def _model(self, files: Sequence[str], variables: Variables) -> Json:
        base = dirname(files[0])
        variables = variables.reading(self._folder, join(base, ".env"))
        model: Json = {section: {} for section in _SECTIONS}
        for document in (document for path in files for document in self._documents(path, variables)):
            for included in document.get("include") or ():
                paths = included.get("path") if isinstance(included, dict) else included
                paths = [beside(base, str(path)) for path in (paths if paths and isinstance(paths, list) else [paths])]
                model = merge(model, self._model(paths, variables))
            own = {section: _section(document, section) for section in _SECTIONS}
            own["services"] = {name: self._service(name, document, base, variables) for name in own["services"]}
            for entry in (each for section in ("secrets", "configs") for each in own[section].values()):
                if isinstance(entry, dict) and entry.get("file"):
                    entry["file"] = beside(base, str(entry["file"]))
            model = merge(model, own)
        for name, service in model["services"].items():
            service["environment"] = self._environment(name, service, variables)
        return model

    def _documents(self, path: str, variables: Variables) -> list[Json]:
        self._files_read += 1
        if self._files_read > MOST_FILES_READ:
            raise RenderError(f"more than {MOST_FILES_READ} files are included; does one include itself?", path)
        return documents(self._folder.read(path), path, variables)

    def _service(self, name: str, document: Json, base: str, variables: Variables, depth: int = 0) -> Any:
        if name not in _section(document, "services") or depth > MOST_EXTENDED:
            raise mistake(f"cannot extend {name}: there is no such service, or it extends itself", name)
        service = long_form(name, document["services"][name], base)
        if not (parent := service.pop("extends", None)):
            return service
        parent = parent if isinstance(parent, dict) else {"service": parent}
        if not isinstance(parent.get("service"), str):
            raise mistake(f"{name}: `extends` needs a `service`", name)
        if parent.get("file"):
            path = beside(base, str(parent["file"]))
            if path not in self._extended:
                self._extended[path] = next(iter(self._documents(path, variables)), {})
            document, base = self._extended[path], dirname(path)
        return merge(merge(None, self._service(parent["service"], document, base, variables, depth + 1)), service)

    def _environment(self, name: str, service: Json, variables: Variables) -> dict[str, str]:
        settings: dict[str, str] = {}
        for path in service.pop("env_file", None) or ():
            if self._folder.is_file(path):
                settings |= variables.file(self._folder, path)
            else:
                self._notes.supply(name, f"The settings of `{path}`, which is not in this folder.")
        for key, written in (service.get("environment") or {}).items():
            if not re.fullmatch(r"[ -~]+", key):
                raise mistake(f"{name}: a variable needs a name, in ASCII", name)
            value = variables.passed_on(key) if written is None else written
            if value is not None:
                settings[key] = value
            elif key not in settings:
                self._notes.supply(name, f"A value for `{key}`, if it needs one: Compose took it from the shell.")
        return settings

    def _active(self, services: dict[str, Json], profiles: Sequence[str]) -> dict[str, Json]:
        wanted = [n for n, s in services.items() if not s.get("profiles") or set(s["profiles"]) & set(profiles)]
        for name in wanted:  # It grows by what these depend on.
            wanted += (each for each in services[name].get("depends_on") or () if each in services.keys() - wanted)
        for name in (name for name in services if name not in wanted):
            self._notes.left_out(name, f"It runs only with `--profile {services[name]['profiles'][0]}`.")
        return {name: service for name, service in services.items() if name in wanted}


def _section(document: Json, name: str) -> Json:
    section = document.get(name) or {}
    if not isinstance(section, dict):
        raise mistake(f"`{name}` should be `name: settings` lines", next(key for key in document if key == name))
    return section
