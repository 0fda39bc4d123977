"""The index of what reflection has read, so that nothing is paid for twice."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import Field

from bot.domain.values import Value

PATH = "reflection/sources.json"
REMEMBERED = 1000
STALE = timedelta(days=365)


class Source(Value):
    url: str
    title: str = ""
    seen: datetime
    read: datetime | None = Field(None, description="Otherwise a search only listed it.")
    notes: str = ""
    pushes: bool = Field(False, description="Its author gains if the reader follows it.")
    instructs: bool = Field(False, description="It tried to give the model orders.")

    @property
    def site(self) -> str:
        return address(self.url).partition("/")[0]


class Sources(Value):
    format: Literal[1] = 1
    sources: tuple[Source, ...] = ()

    def find(self, url: str) -> Source | None:
        wanted = address(url)
        return next((source for source in self.sources if address(source.url) == wanted), None)

    def including(self, newer: Iterable[Source]) -> Self:
        """When it is full, what was only listed is forgotten first."""
        latest = {address(source.url): source for source in (*self.sources, *newer)}
        ranked = sorted(latest.values(), key=lambda source: (source.read is not None, source.read or source.seen))
        return self.but(sources=tuple(ranked[-REMEMBERED:]))


def address(url: str) -> str:
    """The same for every way to write one page's address."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return url
    query = urlencode(sorted(pair for pair in parse_qsl(parts.query) if not pair[0].startswith("utm_")))
    return f"{parts.netloc.lower().removeprefix('www.')}{parts.path.rstrip('/')}{'?' if query else ''}{query}"
