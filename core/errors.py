"""The error and the warning that qosdx gives its users, and helpers that word their messages."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_CHOICES = 24


class InputError(ValueError):
    """The error for a mistake in the user's input, such as a scenario, a table or an argument.

    Its message names the file, the place in it, the wrong value and the remedy. It is a
    `ValueError`. The command line prints the message and exits with the code 2.

    Examples:
        >>> import qosdx
        >>> try:
        ...     qosdx.load_scenario("first-look", {"tasks.video.weight": -1})
        ... except qosdx.InputError as error:
        ...     print(str(error).partition(": ")[2])
        tasks.video.weight = -1: it must be greater than 0.
    """


class Notice(UserWarning):
    """A warning that tells the user something useful, although nothing is wrong."""


def suggest(value: str, choices: Iterable[str]) -> str:
    """Return the remedy for an unknown name: the most similar valid name, and a list of them.

    Args:
        value: The name that the user wrote.
        choices: The valid names. A long list is cut short in the message.
    """
    names = list(choices)
    nearest = get_close_matches(value, names, n=1) or get_close_matches(value.lower(), names, n=1)
    listed = ", ".join(names[:_MOST_CHOICES])
    if len(names) > _MOST_CHOICES:
        listed += ", ..."
    guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{guess}Valid choices: {listed}."


def suggest_part(value: str, choices: Iterable[str]) -> str:
    """Return the remedy for an unknown manager, detector, fault or scheduler named `value`.

    The text lists the valid `choices`, and adds that the name may need a plug-in to be loaded.
    """
    return f"{suggest(value, choices)} If it is a plug-in's, load that with --plugin FILE.py."


def defined_at(function: object) -> str:
    """Return where a user's callable is defined, such as "mine.py, line 12: Lower.plan".

    For a callable object, this is the place of its `__call__`. A callable without Python source is
    described by its `repr`.
    """
    if not hasattr(function, "__code__"):
        function = type(function).__call__
    code = getattr(function, "__code__", None)
    if code is None:
        return repr(function)
    file = getattr(function, "__globals__", {}).get("__file__", code.co_filename)
    return f"{file}, line {code.co_firstlineno}: {code.co_qualname}"
