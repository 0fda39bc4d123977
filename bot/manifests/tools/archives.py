"""Packaged charts, from a repository or from a chart's own `charts/` folder."""

import io
import re
import tarfile
import time
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from bot.domain.errors import RenderError, TemporaryError, UnsupportedSourceError
from bot.domain.ports import Templater
from bot.manifests.tools.memo import Memo

MAX_CHART_SIZE = 64 * 2**20
MAX_CHART_FILES = 10_000
RANGE_LIFETIME_SECONDS = 600
EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?")

_OUTAGE = re.compile(r"dial tcp|connection reset|[Tt]imeout|did not finish|\bEOF\b|: (429|5\d\d)\b")
_REFUSAL = re.compile(r": 40[13]\b|unauthorized")


class ChartRepositories:
    def __init__(self, templater: Templater, memo: Memo) -> None:
        self._templater, self._memo = templater, memo

    def archive(self, url: str, name: str, version: str) -> bytes:
        """A released version never changes, but the newest in a range does."""
        period = 0 if EXACT_VERSION.fullmatch(version) else time.monotonic() // RANGE_LIFETIME_SECONDS
        return self._memo.get([repr((url, name, version, period)).encode()], lambda: self._pull(url, name, version))

    def _pull(self, url: str, name: str, version: str) -> bytes:
        if url.startswith(("http://", "https://")):
            location = [f"--repo={url}", "--", name]
        elif url.startswith("oci://"):
            location = ["--", f"{url.rstrip('/')}/{name}"]
        else:
            raise UnsupportedSourceError(f"SDO cannot fetch the chart {name} from {url}")
        with TemporaryDirectory(prefix="sdo-chart-") as scratch:
            try:
                self._templater.run("helm", ["pull", f"--version={version}", *location], Path(scratch))
            except RenderError as error:
                cause = f"cannot fetch the chart {name}: {error.cause.removeprefix('Error: ')}"
                if _REFUSAL.search(cause):
                    raise UnsupportedSourceError(f"{cause}; SDO holds no credentials for it") from error
                raise (TemporaryError if _OUTAGE.search(cause) else RenderError)(cause) from error
            return next(Path(scratch).iterdir()).read_bytes()


def unpacked(archive: bytes, file: str) -> dict[str, bytes]:
    """Its regular files, by their paths inside the chart."""
    files, size = {}, 0
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as tar:
            for count, member in enumerate(tar, 1):
                size += member.size
                refuse_oversized(size, count, file)
                parts = PurePosixPath(member.name).parts[1:]
                if ".." in parts:
                    raise RenderError(f"{member.name} leads outside the chart", file)
                if parts and member.isfile() and (stream := tar.extractfile(member)):
                    files["/".join(parts)] = stream.read()
    except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
        raise RenderError(f"not a packaged chart: {error}", file) from error
    return files


def refuse_oversized(size: int, count: int, file: str) -> None:
    if size > MAX_CHART_SIZE or count > MAX_CHART_FILES:
        limit = f"{MAX_CHART_SIZE // 2**20} MiB or {MAX_CHART_FILES:,} files"
        raise RenderError(f"the chart exceeds the limit of {limit}", file)
