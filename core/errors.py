"""The one error that a user's mistake raises."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_CHOICES = 24


class InputError(ValueError):
    """Bad input. The message names the file, the place, the value and the remedy."""


class Notice(UserWarning):
    """Something that a user should know, and that is not wrong."""


def suggest(value: str, choices: Iterable[str]) -> str:
    """The remedy for a name that is not among `choices`: the nearest one, and the valid ones."""
    names = list(choices)
    nearest = get_close_matches(value, names, n=1) or get_close_matches(value.lower(), names, n=1)
    listed = ", ".join(names[:_MOST_CHOICES]) + (", ..." if len(names) > _MOST_CHOICES else "")
    return (f"Did you mean {nearest[0]!r}? " if nearest else "") + f"Valid choices: {listed}."


def suggest_part(value: str, choices: Iterable[str]) -> str:
    """The same for a manager, detector, fault or scheduler, which a plug-in might supply."""
    return f"{suggest(value, choices)} If it is a plug-in's, load that with --plugin FILE.py."


def defined_at(function: object) -> str:
    """Where a user's function or method stands, such as "mine.py, line 12: Lower.plan"."""
    if not hasattr(function, "__code__"):
        function = type(function).__call__
    code = getattr(function, "__code__", None)
    if code is None:
        return repr(function)
    file = getattr(function, "__globals__", {}).get("__file__", code.co_filename)
    return f"{file}, line {code.co_firstlineno}: {code.co_qualname}"
