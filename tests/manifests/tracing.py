from difflib import ndiff

from bot.domain.resources import FieldChange
from bot.manifests.trace import Tracer

CONTAINER = ("spec", "template", "spec", "containers", "[web]")


class Traced:
    """A whole repository as `Files`, with a tracer that answers in lines of text."""

    def __init__(self, repo, render, shared=lambda path: False):
        self._repo, self._render, self._shared = repo, render, shared
        self.probes = 0

    def paths(self):
        return sorted(path.relative_to(self._repo.root).as_posix() for path in self._repo.contents())

    def read(self, path):
        return (self._repo.root / path).read_bytes().decode()

    def render(self, overlay=None):
        self.probes += bool(overlay)
        saved = {path: self.read(path) for path in overlay or {}}
        self._repo.write(overlay or {})
        try:
            return self._render()
        finally:
            self._repo.write(saved)

    def resource(self, name):
        return next(resource for resource in self._render() if name in resource.name)

    def line(self, name, path, near=None):
        file, line = Tracer(self).locate(self.resource(name), path, near)
        return f"{file}: {self.read(file).splitlines()[line - 1].strip()}"

    def edit(self, name, path, new, **options):
        change = FieldChange(resource=self.resource(name), path=path, old=None, new=new)
        texts = Tracer(self, self._shared).edit(change, **options)
        diffs = {file: ndiff(self.read(file).splitlines(), text.splitlines()) for file, text in texts.items()}
        return {file: [line[0] + line[2:] for line in diff if line[0] in "+-"] for file, diff in diffs.items()}
