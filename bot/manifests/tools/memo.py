"""A repair renders nearly the same sources dozens of times, so results are kept by what they came from."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256
from threading import Lock

from cachetools import LRUCache

CAPACITY = 32 * 2**20
_KEY_BYTES = 32


class Memo:
    """Holds bytes, so that its size is known and no caller can alter what another gets."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self._results: LRUCache[bytes, bytes] = LRUCache(capacity, getsizeof=lambda result: _KEY_BYTES + len(result))
        self._lock = Lock()

    def get(self, inputs: Iterable[bytes], compute: Callable[[], bytes]) -> bytes:
        key = sha256(b"".join(sha256(part).digest() for part in inputs)).digest()
        with self._lock:
            if key in self._results:
                return self._results[key]
        result = compute()
        with self._lock, suppress(ValueError):  # It is larger than the whole capacity.
            self._results[key] = result
        return result
