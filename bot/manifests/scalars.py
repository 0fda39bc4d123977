"""What Kubernetes makes of an unquoted scalar.

Its Go parser follows neither YAML 1.1 nor 1.2: `y`, `0o644` and `1e3` have types; `12:30` and dates do not.
"""

import math
import re

Scalar = str | bool | int | float | None

_WORDS: dict[str, Scalar] = {
    spelling: value
    for words, value in (("y yes true on", True), ("n no false off", False), ("null ~ ", None))
    for word in words.split(" ")
    for spelling in (word, word.title(), word.upper())
} | {
    sign + word: float(sign + word[1:])
    for sign, words in (
        ("", ".nan .NaN .NAN .inf .Inf .INF"),
        ("+", ".inf .Inf .INF"),
        ("-", ".inf .Inf .INF"),
    )
    for word in words.split()
}
_NUMBER_STARTS = frozenset("+-.0123456789")
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def resolve(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_STARTS:
        return text
    digits = text.replace("_", "")
    base = 8 if _OCTAL.fullmatch(digits) else 0
    if (base or _INTEGER.fullmatch(digits)) and -(2**63) <= (integer := int(digits, base)) < 2**64:
        return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # Manifests pass through JSON, where Go writes 1.0 as 1.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text
