import json
import re
from itertools import product
from string import ascii_lowercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.diagnosis.logs import LONGEST_LINE, TROUBLE, fold, last_error

WORDS = ["".join(letters) + "x" for letters in product(ascii_lowercase, repeat=2)][:200]
BANNER = [f"INFO loaded module {word}" for word in WORDS]
JAVA_CAUSE = "Caused by: java.net.UnknownHostException: postgress"


def folded(*lines):
    result = fold("\n".join(lines), 24)
    assert len(result.splitlines()) <= 24
    return result


def java_stack(layer):
    return [f"\tat org.{layer}.{word}.ExceptionFilter.doFilter(ExceptionFilter.java:41)" for word in WORDS]


def test_a_short_log_loses_only_colours_and_empty_lines():
    assert folded("\x1b[32mINFO\x1b[0m starting\r", "", "ready") == "INFO starting\nready"


def test_repeats_are_counted_where_they_last_appeared():
    retries = [f"12:00:{n:02} request {n * 7919:08x} failed after {n} tries" for n in range(1, 50)]
    assert folded(retries[0], "config loaded", *retries[1:]) == f"config loaded\n{retries[-1]}  [x49]"


def test_refusals_that_differ_only_in_a_generated_name_are_one():
    refusals = [f'Error creating: pods "prober-{end}" is forbidden' for end in ("pdwz8", "8r6zl", "twqxn", "56rdj")]
    other = 'Error creating: pods "prober-admin" is forbidden'
    assert folded(*refusals, other) == f"{refusals[-1]}  [x4]\n{other}"


def test_a_python_traceback_keeps_its_error_and_the_line_that_raised_it():
    frames = [line for word in WORDS for line in (f'  File "/app/{word}.py", line 3, in {word}', f"    {word}()")]
    end = ['  File "/app/main.py", line 9, in start', '    os.environ["REDIS_URL"]', "KeyError: 'REDIS_URL'"]
    assert "\n".join(end) in folded(*BANNER, "Traceback (most recent call last):", *frames, *end, *BANNER[:30])


def test_a_java_trace_keeps_its_first_error_and_every_cause():
    first, middle = "java.lang.IllegalStateException: no context", "Caused by: org.hibernate.ServiceException: no pool"
    result = folded(*BANNER, first, *java_stack("web"), middle, *java_stack("orm"), JAVA_CAUSE, *java_stack("net"))
    assert first in result
    assert middle in result
    assert f"{JAVA_CAUSE}\n{java_stack('net')[0]}" in result


def test_a_go_panic_keeps_its_message_and_place_above_the_goroutines():
    panic = ["panic: assignment to entry in nil map", "goroutine 1 [running]:", "main.load(0x0)", "\t/src/main.go:17"]
    dump = [line for w in WORDS for line in ("goroutine 9 [select]:", f"{w}.onError(0xc0)", f"\t/{w}/errors.go:8 +0x1")]
    assert "\n".join(panic) in folded(*BANNER, *panic, *dump)


def test_a_long_json_entry_keeps_the_error_in_its_middle():
    entry = {"level": "error", "trace": "t" * 300, "error": "no such host redis", "context": "c" * 300}
    assert folded(json.dumps(entry)) == "level=error error=no such host redis"


def test_a_stack_trace_within_a_json_entry_keeps_its_cause():
    trace = "\n".join(["java.lang.IllegalStateException", *java_stack("web"), JAVA_CAUSE, *java_stack("net")])
    assert JAVA_CAUSE in folded(json.dumps({"message": "start failed", "stack_trace": trace}))


@pytest.mark.parametrize("opening", ["start: ", '{"cut short": '])
def test_any_other_long_line_keeps_both_ends(opening):
    result = folded(opening + "wrapped: " * 500 + "connection refused")
    assert result.startswith(opening)
    assert result.endswith("connection refused")
    assert len(result) < LONGEST_LINE + 10


@pytest.mark.parametrize("status", [200, 404, 502])
def test_a_flood_of_requests_does_not_drown_the_error(status):
    flood = [f'10.0.0.{n} - - "GET /items/{word} HTTP/1.1" {status} {400 + n}' for n, word in enumerate(WORDS)]
    assert "cannot reach catalog" in folded(*flood[:100], "cannot reach catalog", *flood[100:])


@pytest.mark.parametrize(
    "pair",
    [
        ("dial tcp 10.0.0.7:5432: refused", "dial tcp 10.0.0.7:5433: refused"),
        ("dial tcp 10.0.0.7:5432: refused", "dial tcp 10.0.0.8:5432: refused"),
        ("cannot reach http://cart:50051", "cannot reach http://cart:50052"),
        ("cannot reach http://10.0.0.7:80", "cannot reach http://10.0.0.8:80"),
        ("cannot listen on port 80", "cannot listen on port 8080"),
        ("no such host redis-0.redis", "no such host redis-1.redis"),
        ("GET /cart 200", "GET /cart 503"),
        ('{"status":200}', '{"status":503}'),
    ],
)
def test_lines_that_differ_in_a_host_port_or_status_stay_apart(pair):
    assert folded(*pair * 50) == f"{pair[0]}  [x50]\n{pair[1]}  [x50]"


def test_one_error_from_many_clients_is_one_line():
    assert folded(*(f"handshake error from 10.0.0.{n}:{40000 + n}" for n in range(99))).endswith(":40098  [x99]")


@pytest.mark.parametrize("line", ['"GET / HTTP/1.1" 200 512', "took 450 ms", "read 512 bytes", "port 5432"])
def test_a_size_or_duration_is_no_error_status(line):
    assert not TROUBLE.search(line)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(["", "error ", "panic: ", "\tat "]), st.sampled_from(WORDS)), unique=True),
    st.integers(2, 24),
)
def test_every_line_is_shown_in_order_or_counted_within_the_limit(parts, limit):
    lines, position = ["".join(part) for part in parts], 0
    result = fold("\n".join(lines), limit).splitlines()
    for line in result:
        gap = re.fullmatch(r"\[(\d+) lines left out]", line)
        assert gap or line == lines[position]
        position += int(gap[1]) if gap else 1
    assert position == len(lines)
    assert len(result) <= limit


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["INFO 0 errors", '"GET /a" 404 12', "WARNING a save may fail"], ""),
        (["ERROR old", *BANNER[:9], "ERROR new", "INFO fine"], "ERROR new"),
        (["Traceback:", '  File "a.py"', "    raise error", "KeyError: 'A'", "request failed"], "KeyError: 'A'"),
        (["Exception in main", JAVA_CAUSE, "    at Error.make(A.java:1)"], JAVA_CAUSE),
        (["FATAL: login failed", "DETAIL: No role.", "LOG: ready"], "FATAL: login failed DETAIL: No role."),
    ],
)
def test_the_last_error_is_the_one_that_gives_a_cause(lines, expected):
    assert last_error("\n".join(lines)) == expected
