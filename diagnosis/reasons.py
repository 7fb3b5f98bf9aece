"""The record of a diagnosis, and helpers that word its reason in the features' own units."""

import math
from typing import NamedTuple

from qosdx.core.wording import counted


class Diagnosis(NamedTuple):
    """The answer for one snapshot.

    Attributes:
        cause: The likeliest cause, or "unknown" for a snapshot that is far from all training rows.
        confidence: The probability of that cause, from 0 to 1. For "unknown", it is the share of
            held-out snapshots that lay nearer to a training row than this one.
        reason: The evidence in words, such as "cpu_pct = 97 > 85 (12 of 12 such labelled cases)".
    """

    cause: str
    confidence: float
    reason: str


def numbers(*values: float) -> list[str]:
    """Return the values as text, with four significant digits or enough to tell them apart."""
    for digits in range(4, 18):
        texts = [_number(value, digits) for value in values]
        if len(set(texts)) >= len(set(values)):
            break
    return texts


def _number(value: float, digits: int) -> str:
    """Return a value with the given significant digits, and no exponent if it is only large."""
    if 10**digits <= abs(value) < 1e15:
        return f"{value:.0f}"
    return f"{value:.{digits}g}"


def condition(name: str, value: float, above: float = -math.inf, up_to: float = math.inf) -> str:
    """Return the text that shows how a feature meets a test, such as "cpu_pct = 97 > 85".

    Args:
        name: The feature's name.
        value: The feature's value in the snapshot.
        above: The threshold that the value exceeds, if there is one.
        up_to: The threshold that the value does not exceed, if there is one.
    """
    shown, low, high = numbers(value, above, up_to)
    if up_to == math.inf:
        return f"{name} = {shown} > {low}"
    if above == -math.inf:
        return f"{name} = {shown} <= {high}"
    return f"{low} < {name} = {shown} <= {high}"


def support(agreeing: int, total: int) -> str:
    """Return the text that says how many of a rule's or a leaf's training rows have its cause."""
    return f"{agreeing:,} of {counted(total, 'such labelled case')}"
