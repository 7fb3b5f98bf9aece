"""Helpers that word notes: the sentences in which the readers tell the user what they did."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

from qosdx.core.units import SECOND, format_duration
from qosdx.core.wording import listed


def lookalikes(names: Iterable[str]) -> list[str]:
    """Return a list with one note if some `names` may be one name typed in two ways, or else [].

    Names look alike if they differ only in letter case, Unicode form or a final full stop.
    """
    spellings = defaultdict(list)
    for name in dict.fromkeys(names):
        spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(name)
    alike = [name for group in spellings.values() if len(group) > 1 for name in group]
    return [f"Kept apart names that look alike: {listed(alike)}."] if alike else []


def duration(seconds: float) -> str:
    """Return a number of seconds as text, such as "5min" or "2.5s"."""
    if seconds >= 1 and seconds != round(seconds):
        return f"{seconds:.10g}s"
    return format_duration(round(seconds * SECOND))


def numbered(names: Iterable[str], notes: list[str]) -> list[str]:
    """Return `names` with each repeat numbered, as in "web" and "web (2)", and note the repeats."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        if seen[name] > 1:
            name = f"{name} ({seen[name]})"
        distinct.append(name)
    if repeated := [name for name, count in seen.items() if count > 1]:
        notes.append(f"Numbered the series that share a name: {listed(repeated)}.")
    return distinct
