"""Wording that notes, errors and findings share."""

from collections.abc import Iterable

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
