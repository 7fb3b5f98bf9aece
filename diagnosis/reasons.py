"""A diagnosis, and the wording of its reason in the features' own units."""

import math
from typing import NamedTuple

from qosdx.core.wording import counted


class Diagnosis(NamedTuple):
    """A cause, the confidence in it from 0 to 1, and why."""

    cause: str
    confidence: float
    reason: str


def numbers(*values: float) -> list[str]:
    """The values with four digits, or as many as it takes to tell them apart."""
    for digits in range(4, 18):
        texts = [_number(value, digits) for value in values]
        if len(set(texts)) >= len(set(values)):
            break
    return texts


def _number(value: float, digits: int) -> str:
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"


def condition(name: str, value: float, above: float = -math.inf, up_to: float = math.inf) -> str:
    """How a value meets a test, such as "cpu_pct = 97 > 85"."""
    shown, low, high = numbers(value, above, up_to)
    if up_to == math.inf:
        return f"{name} = {shown} > {low}"
    if above == -math.inf:
        return f"{name} = {shown} <= {high}"
    return f"{low} < {name} = {shown} <= {high}"


def support(agreeing: int, total: int) -> str:
    """How many labelled cases stand behind a rule or a leaf."""
    return f"{agreeing:,} of {counted(total, 'such labelled case')}"
