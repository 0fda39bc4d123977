from typing import Literal

import pytest

from bot.domain.values import Json, Value
from bot.policy.user_files import UserFileError, load_user_file


class Http(Value):
    path: str
    status: int = 200
    body: Json | None = None


class Tcp(Value):
    port: int


class Check(Value):
    name: str
    live: bool = False
    steps: tuple[Http | Tcp, ...] = ()


class Checks(Value):
    format: Literal[1] = 1
    checks: dict[str, Check]


def load(text):
    return load_user_file("checks.yaml", text.encode(), Checks)


def test_a_scalar_becomes_what_its_field_wants():
    file = load(
        "checks:\n  1:\n    name: 404\n    live: yes\n    steps:\n"
        "    - {path: true, status: '201', body: {n: 1.10, s: '1', none: null, land: no}}\n    - port: 080\n"
    )
    http = Http(path="true", status=201, body={"n": 1.1, "s": "1", "none": None, "land": "no"})
    assert file.value.checks == {"1": Check(name="404", live=True, steps=(http, Tcp(port=80)))}
    assert file.line("checks", "1", "steps", 1) == 7


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("checks:\n  a:\n    nme: x", "3: checks.a.nme: no such setting; did you mean name"),
        ("checks:\n  a:\n    name: x\n    zzz: 1", "4: checks.a.zzz: no such setting; there are name, live, steps"),
        ("checks:\n  a:\n    live: true", "2: checks.a.name: is missing"),
        ("checks:\n  a:\n    name: x\n    name: y", "4: name is already set on line 3"),
        (
            "checks:\n  a:\n    name: x\n    steps:\n    - path: /\n      status: ok",
            "6: checks.a.steps.status: .*integer",
        ),
        ("checks:\n  a:\n    name: !has x", "3: .*put it in quotes"),
        ("checks:\n  a: {{ name }}", "2: a key must be text"),
        ("checks: &a\n  a: *a", "1: nested deeper"),
        (BOMB, r"\d+: more than 100,000 values"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_nested_mistake_is_named_with_its_line(text, message):
    with pytest.raises(UserFileError, match=f"^checks.yaml:{message}"):
        load(text)
