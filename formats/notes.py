"""Wording that notes, errors and findings share."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from qosdx.formats.units import SECOND, format_duration

_MOST_CHARACTERS = 60


def quoted(text: str) -> str:
    """`text` in quotes, cut if it is long."""
    return repr(text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}...")


def listed(names: Iterable[str], most: int = 4) -> str:
    """The first few of `names`, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(map(quoted, distinct[:most])) + more


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
