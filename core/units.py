"""Durations as people write them ("40ms", "1.5 h"), as exact integer nanoseconds."""

import re
from fractions import Fraction

from qosdx.core.errors import InputError

MS = 10**6
SECOND = 10**9

_UNITS = {
    "w": 604_800 * SECOND,
    "d": 86_400 * SECOND,
    "h": 3_600 * SECOND,
    "min": 60 * SECOND,
    "s": SECOND,
    "ms": MS,
    "us": 1_000,
    "ns": 1,
}
_ALIASES = {"m": "min", "sec": "s", "\u00b5s": "us", "\u03bcs": "us"}
_NUMBER = r"[-+]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,2})?"
_DURATION = re.compile(rf"\s*({_NUMBER})\s*([^\W\d]+)\s*")


def parse_duration(text: str) -> int:
    """Nanoseconds in `text`, without the rounding of binary floats."""
    match = _DURATION.fullmatch(text)
    unit = _ALIASES.get(match[2], match[2]) if match else None
    if match is None or unit not in _UNITS:
        raise InputError(
            f"{text!r} is not a duration. Write a number and a unit, such as '40ms' or '1.5h'; "
            f"the units are {', '.join(reversed(_UNITS))}."
        )
    exact = Fraction(match[1]) * _UNITS[unit]
    if exact and not round(exact):
        raise InputError(f"{text!r} is shorter than the clock's step. Use at least '1ns'.")
    return round(exact)


def format_duration(ns: int) -> str:
    """A short text that `parse_duration` reads back to exactly `ns`."""
    if ns == 0:
        return "0s"
    for unit in ("d", "h", "min", "s"):
        if ns % _UNITS[unit] == 0:
            return f"{ns // _UNITS[unit]}{unit}"
    whole, rest = divmod(abs(ns), MS)
    return f"{'-' if ns < 0 else ''}{whole}.{rest:06d}".rstrip("0").rstrip(".") + "ms"
