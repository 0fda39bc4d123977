"""A repair renders nearly the same sources dozens of times, so results are kept by what they came from."""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from hashlib import sha256
from threading import Lock

CAPACITY = 32 * 2**20


class Memo:
    """Holds bytes, so that its size is known and no caller can alter what another gets."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self._room = capacity
        self._results: OrderedDict[bytes, bytes] = OrderedDict()
        self._lock = Lock()

    def get(self, inputs: Iterable[bytes], compute: Callable[[], bytes]) -> bytes:
        key = sha256(b"".join(sha256(part).digest() for part in inputs)).digest()
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
                return self._results[key]
        result = compute()
        with self._lock:
            if key not in self._results:
                self._results[key] = result
                self._room -= len(key) + len(result)
            while self._room < 0:
                self._room += sum(map(len, self._results.popitem(last=False)))
        return result
