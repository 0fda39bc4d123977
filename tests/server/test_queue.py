from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.server.queue import KeyedQueue

HOUR = 3600


@pytest.fixture
def queue():
    return KeyedQueue()


@pytest.fixture
def workers(queue):
    with ThreadPoolExecutor(4) as pool:
        yield pool
        queue.close()


def due(queue):
    """Takes all that is due now."""
    last = object()
    queue.put(last)
    return list(iter(queue.take, last))


def test_duplicates_collapse_and_keep_their_place(queue):
    for key in "abab":
        queue.put(key)
    assert due(queue) == ["a", "b"]


def test_a_key_put_while_busy_comes_again_once_it_is_done(queue):
    queue.put("a")
    assert due(queue) == ["a"]
    queue.put("a")
    queue.put("a")
    assert due(queue) == []
    queue.done("a")
    assert due(queue) == ["a"]
    queue.done("a")
    assert due(queue) == []


def test_a_delayed_key_holds_up_no_other(queue):
    queue.put("a", HOUR)
    queue.put("b")
    assert due(queue) == ["b"]


@pytest.mark.parametrize("delays", [(HOUR, 0), (0, HOUR)])
def test_the_earlier_time_stands(queue, delays):
    for delay in delays:
        queue.put("a", delay)
    assert due(queue) == ["a"]


def test_waiting_workers_wake_for_delayed_keys(queue, workers):
    queue.put("late", HOUR)
    taken = [workers.submit(queue.take) for _ in "ab"]
    queue.put("a", 0.01)
    queue.put("b", 0.02)
    assert {future.result(30) for future in taken} == {"a", "b"}


def test_closing_releases_every_worker(queue, workers):
    taken = [workers.submit(queue.take) for _ in range(4)]
    queue.close()
    assert [future.result(30) for future in taken] == [None] * 4


def test_many_workers_neither_share_a_key_nor_lose_a_put(queue, workers):
    runs, held = Counter(), set()

    def work():
        key = queue.take()
        assert key not in held
        held.add(key)
        runs[key] += 1
        if runs[key] < 200:
            queue.put(key)
        held.remove(key)
        queue.done(key)

    for key in "abc":
        queue.put(key)
    list(workers.map(lambda _: work(), range(600), timeout=30))
    assert runs == dict.fromkeys("abc", 200)
