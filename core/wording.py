"""Helpers that put names and counts into the sentences of notes, errors and findings."""

from collections.abc import Iterable

_MOST_CHARACTERS = 60


def quoted(text: str) -> str:
    """Return a text in quotes, cut short with "..." if it is long."""
    return repr(text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}...")


def listed(names: Iterable[str], most: int = 4) -> str:
    """Return the first `most` distinct names in quotes, as in "'a', 'b' and 3 more"."""
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(map(quoted, distinct[:most]))
    left_out = len(distinct) - most
    return f"{shown} and {left_out:,} more" if left_out > 0 else shown


def counted(count: int, noun: str) -> str:
    """Return a count with its noun in the singular or plural, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
