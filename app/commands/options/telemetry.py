"""Parses the flags of `characterize`, and turns a question about its input into commands to copy.

An export can be ambiguous, as when 01/02/2024 may be in January or in February. The reader then
raises a `Question`, which lists the possible answers.
"""

import math
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from typer import Context

from qosdx.core.errors import InputError
from qosdx.core.units import SECOND, parse_duration


def seconds(flag: str, text: str | None) -> float | None:
    """Return a flag's duration in seconds, or None if the flag is not given.

    Raises:
        InputError: If the text is not a duration above zero.
    """
    if text is None:
        return None
    try:
        duration_ns = parse_duration(text)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None
    if duration_ns <= 0:
        raise InputError(f"{flag} is {text!r}. Give a duration above zero, such as '1h'.")
    return duration_ns / SECOND


def named_groups(flags: list[str], path: Path | None) -> dict[str, list[str]]:
    """Return the names or patterns of each group's servers.

    Args:
        flags: The values of `--group`.
        path: The file of `--groups`, or None.

    Raises:
        InputError: If a value is not NAME=SERVERS, or the file cannot be read.
    """
    from qosdx.characterization.groups import read_groups

    groups = read_groups(path) if path else {}
    for flag in flags:
        name, _, servers = flag.partition("=")
        if not name.strip() or not servers.strip():
            raise InputError(f"--group {flag!r} is not NAME=SERVERS. Write it as 'web=web-*,db-1'.")
        groups.setdefault(name.strip(), []).extend(part.strip() for part in servers.split(","))
    return groups


def idle_limits(flags: list[str], metrics: Sequence[str | None]) -> dict[str | None, float]:
    """Return the load below which a server is idle, by the metric's full name.

    A limit that names no metric is under the key None, and holds for every metric.

    Args:
        flags: The values of `--idle-below`.
        metrics: The names of the metrics that were read, with None for one without a name.

    Raises:
        InputError: If a limit is not a number, or names no metric that was read.
    """
    from qosdx.formats.names.choice import metrics_like

    limits: dict[str | None, float] = {}
    for flag in flags:
        wanted, _, text = flag.rpartition("=")
        try:
            limit = float(text)
        except ValueError:
            limit = float("nan")
        if math.isnan(limit):
            raise InputError(f"--idle-below is {flag!r}. Give a number, as in 10 or memory=40.")
        names = [name for name in metrics if name]
        chosen: Sequence[str | None] = (
            metrics_like(wanted, names, "What was read") if wanted else [None]
        )
        limits |= dict.fromkeys(chosen, limit)
    return limits


@contextmanager
def questions_as_commands(context: Context) -> Iterator[None]:
    """Turn a `Question` in the block into an error that lists one command for each answer.

    Each of those commands is the present one, with one flag more.

    Raises:
        InputError: If the block raises a `Question`.
    """
    from qosdx.formats.stated import Question, as_flag

    try:
        yield
    except Question as question:
        command = f"{context.command_path} {shlex.join(_words(context, question.replaces))}"
        raise InputError(question.worded(lambda *each: f"{command} {as_flag(*each)}")) from None


def _words(context: Context, without: tuple[str, str] | None) -> list[str]:
    """Return the arguments and flags of the present command, apart from those at their defaults.

    Args:
        context: Typer's record of the command.
        without: A parameter's name and value to leave out, because the answer replaces it.
    """
    words = []
    for parameter in context.command.params:
        given: Any = context.params[str(parameter.name)]
        values = given if isinstance(given, list | tuple) else [given]
        flag = parameter.opts[:1] if parameter.param_type_name == "option" else []
        for value in values:
            if value in (None, parameter.default) or (parameter.name, value) == without:
                continue
            words += flag
            if value is not True:  # A switch has no value.
                words.append(str(value))
    return words
