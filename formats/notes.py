"""Wording that the readers' notes share."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from qosdx.core.units import SECOND, format_duration
from qosdx.core.wording import listed


def lookalikes(names: Iterable[str]) -> list[str]:
    """A note, if some of `names` may be one name typed in two ways."""
    spellings = defaultdict(list)
    for name in dict.fromkeys(names):
        spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(name)
    alike = [name for group in spellings.values() if len(group) > 1 for name in group]
    return [f"Kept apart names that look alike: {listed(alike)}."] if alike else []


def duration(seconds: float) -> str:
    """Such as "5min" or "2.5s"."""
    if seconds >= 1 and seconds != round(seconds):
        return f"{seconds:.10g}s"
    return format_duration(round(seconds * SECOND))
