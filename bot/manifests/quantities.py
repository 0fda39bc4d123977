"""Kubernetes quantities, such as `500m` and `1.5Gi`."""

import re

_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)([KMGTPE]i|[numkMGTPE])?\s*")
_FACTORS = {suffix: 1000.0 ** (power - 3) for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"])}
_FACTORS |= {f"{letter}i": 1024.0 ** (power + 1) for power, letter in enumerate("KMGTPE")}


def quantity(value: object) -> float:
    """In cores or bytes. Raises ValueError."""
    if not (match := _QUANTITY.fullmatch(str(value))):
        raise ValueError("not a quantity")
    return float(match[1]) * _FACTORS[match[2] or ""]
