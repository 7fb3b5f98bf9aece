"""Converts between durations as people write them ("40ms", "1.5 h") and whole nanoseconds.

All simulated time is kept in integer nanoseconds, so that it has no rounding errors.
"""

import re
from fractions import Fraction

from qosdx.core.errors import InputError

# These are the nanoseconds in a millisecond and in a second.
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
    """Return the nanoseconds in a text such as "40ms", rounded to a whole number.

    The number is read as an exact fraction, so it has none of the rounding of binary floats.

    Raises:
        InputError: If the text is not a number with a unit, or is not zero but rounds to zero.
    """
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
    """Return a short text, such as "2min", that `parse_duration` reads back to exactly `ns`."""
    if ns == 0:
        return "0s"
    for unit in ("d", "h", "min", "s"):
        if ns % _UNITS[unit] == 0:
            return f"{ns // _UNITS[unit]}{unit}"
    sign = "-" if ns < 0 else ""
    whole_ms, rest_ns = divmod(abs(ns), MS)
    digits = f"{whole_ms}.{rest_ns:06d}".rstrip("0").rstrip(".")
    return f"{sign}{digits}ms"
