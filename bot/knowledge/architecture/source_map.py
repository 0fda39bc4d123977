"""Where each component's code lives, and what a plain search of that code shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from posixpath import basename, commonpath, dirname, splitext

from bot.diagnosis.topology.addresses import addresses
from bot.knowledge.architecture.builds import DOCKERFILE, build_of, declared_builds
from bot.knowledge.architecture.codebase import CODE, Codebase
from bot.knowledge.architecture.components import Component, Dependency

LONGEST_LINE = 400
_READS_VARIABLE = re.compile(
    r"""(?: (?i:env) \w* (?: \.get | \.fetch | ::var )? [(\[] (?:[&\w.]+,\s*)? \s* ["'] | process\.env\.
          | Configuration\[" ) (?P<name> [A-Z][A-Z0-9_]+ ) \b""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"\$\{(?P<name>[A-Z][A-Z0-9_]+)[:}]")
_PROJECT = re.compile(
    r"(^|/)(pom\.xml|build\.gradle(\.kts)?|go\.mod|package\.json|pyproject\.toml|requirements\.txt|Cargo\.toml|Gemfile"
    r"|composer\.json|mix\.exs|[^/]+\.csproj|main\.\w{1,4})$"
)
_UNTELLING = frozenset({"src", "app", "docker", "build", "image"})
_QUOTED_HOST = re.compile(
    r"""(?:(?i:host|addr|endpoint)["']?\)?\s*(?:,|\|\||\?\?|or)|Connect\w*\()\s*["']([\w.\-]+)["']"""
)
_REMARK = re.compile(r"\s*(#|//|/?\*|--)")
_IMPORT = re.compile(r"(?m)^.{0,80}\b(?:import|require)\b.*")


class SourceMap:
    def __init__(self, codebase: Codebase, application: str, near: str) -> None:
        """Of two folders of one name, the one closer to `near` wins."""
        self._codebase, self._application, self._near = codebase, application, near
        self.dockerfiles: dict[str, str] = {}
        """By folder."""
        for path in sorted(filter(DOCKERFILE.search, codebase.paths()), key=lambda path: (len(path), path)):
            if not any(part.startswith(".") for part in path.split("/")):
                self.dockerfiles.setdefault(dirname(path) or ".", path)
        self._folders: defaultdict[str, list[tuple[str, str | None]]] = defaultdict(list)
        for name, folder, dockerfile in declared_builds(codebase):
            if codebase.under(folder):
                self._folders[_key(name)].append((folder, dockerfile if dockerfile in codebase else None))
        projects = sorted({dirname(path) or "." for path in filter(_PROJECT.search, codebase.paths())})
        for folder in (*self.dockerfiles, *projects):
            self._folders[_key(self.name_of(folder))].append((folder, self.dockerfiles.get(folder)))
        self._build = cache(lambda dockerfile: build_of(codebase, dockerfile))

    def name_of(self, folder: str) -> str:
        telling = [part for part in folder.split("/") if part not in _UNTELLING and part != "."]
        return telling[-1] if telling else self._application

    def place(self, component: Component) -> None:
        """By its command, which tells apart components of one image; else by the name of its image, or its own."""
        found = next((self._folders[key] for key in _names(component, self._application) if key in self._folders), None)
        if found and not component.source:
            folder, dockerfile = max(found, key=lambda each: self._closeness(each[0]))
            component.source, component.build = [folder], self._build(dockerfile) if dockerfile else None
        component.source = self._named_by_command(component) or component.source

    def built_from(self, folder: str) -> Component:
        build = self._build(self.dockerfiles[folder]) if folder in self.dockerfiles else None
        name = self.name_of(folder)
        ports = list(build.ports if build else ())
        return Component(name, "Source folder", hosts=[name], ports=ports, source=[folder], build=build)

    def mentions(self, component: Component, word: str) -> bool:
        """True too if there is no code to ask."""
        program = self._codebase.program(component.source)
        return not program or any(word in self._codebase.text(path) for path in program)

    def search(self, components: Sequence[Component]) -> None:
        owners = {host.lower(): each.name for each in components for host in each.hosts}
        owners |= {each.name: each.name for each in components if each.name in each.hosts}  # Not its canary.
        runners = Counter(tuple(component.source) for component in components)
        for component in components:
            for path in self._codebase.program(component.source):
                for name in _variables(path, self._codebase.text(path)):
                    component.variables_read.setdefault(name, path)
            known = {component.name, *(dependency.target for dependency in component.dependencies)}
            # Where several run the same code, it does not tell which of them makes a call.
            for host, path in self._hosts(component, owners) if runners[tuple(component.source)] == 1 else ():
                if (target := owners.get(host)) and target not in known:
                    known.add(target)
                    component.dependencies.append(Dependency(target, path, is_configured=False))

    def _hosts(self, component: Component, wanted: Iterable[str]) -> Iterator[tuple[str, str]]:
        if build := component.build:
            defaults = build.environment.keys() - {setting.name for setting in component.settings}
            found = (address for name in sorted(defaults) for address in addresses(name, build.environment[name]))
            yield from ((address.host, build.dockerfile) for address in found)
        named = re.compile("|".join(map(re.escape, wanted)) or "(?!)")
        for path in self._codebase.program(component.source):
            for line in filter(named.search, self._codebase.text(path).split("\n")):
                if len(line) < LONGEST_LINE and not _REMARK.match(line):
                    yield from ((address.host, path) for address in addresses("", line))
                    yield from ((host, path) for host in _QUOTED_HOST.findall(line))

    def _named_by_command(self, component: Component) -> list[str]:
        """`python -m shop.cart`, `node jobs/mail.js`, or a program that is built from `cmd/NAME`."""
        within = [path for place in component.source or ["."] for path in self._codebase.under(place)]
        words = [word.lstrip("./") for word in component.command if re.fullmatch(r"[\w./\-]+(:\w+)?", word)]
        for word in words:
            module = word.partition(":")[0].replace(".", "/")
            tails = [f"/{module}.py", f"/{module}/__main__.py"] if "/" in module else []
            tails += [f"/{word}"] if word.endswith(CODE) and "/" in word and not word.endswith(".sh") else []
            if entries := [path for path in within if f"/{path}".endswith(tuple(tails))]:
                return self._with_imports(max(entries, key=self._closeness))
        program = basename(words[0]) if words else ""
        mains = [dirname(path) for path in within if program and f"/{path}".endswith(f"/cmd/{program}/main.go")]
        is_one_of_many = sum(bool(re.search(r"(^|/)cmd/[^/]+/main\.go$", path)) for path in within) > 2
        if mains and (is_one_of_many or not component.source):
            main = max(mains, key=self._closeness)
            project = self._codebase.under(dirname(dirname(main)) or ".")
            return sorted(
                {dirname(path) for path in project if basename(dirname(path)) == program and path.endswith(CODE)}
            )
        return []

    def _with_imports(self, entry: str) -> list[str]:
        imported = set(re.findall(r"\w+", " ".join(_IMPORT.findall(self._codebase.text(entry)))))
        beside = (path for path in self._codebase.program([dirname(entry) or "."]) if path != entry)
        return [entry, *(path for path in beside if splitext(basename(path))[0] in imported)]

    def _closeness(self, path: str) -> int:
        return len(commonpath([f"/{path}", f"/{self._near}"]))


def _variables(path: str, text: str) -> Iterator[str]:
    """`${NAME}` reads a variable in settings and in Spring's annotations; elsewhere it is a local one."""
    patterns = (
        [_READS_VARIABLE, _PLACEHOLDER]
        if path.endswith((".java", ".kt")) or not path.endswith(CODE)
        else [_READS_VARIABLE]
    )
    return (match["name"] for pattern in patterns for match in pattern.finditer(text))


def _names(component: Component, application: str) -> Iterator[str]:
    """Images are often named after the project and then the service: `shop-cart`."""
    image = _repository(component.images[0]) if component.images else component.name
    yield _key(image)
    if _key(component.name) in _key(image) or _key(image) in _key(component.name):
        yield _key(component.name)
    words = re.split(r"[\-_]", image)
    project = set(re.split(r"[\-_]", application))
    for start in range(1, len(words)):
        tail = _key("".join(words[start:]))
        if tail in _key(component.name) or project.issuperset(words[:start]):
            yield tail


def _repository(image: str) -> str:
    return basename(image.partition("@")[0]).partition(":")[0]


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", _repository(name).lower())
