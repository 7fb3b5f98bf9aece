"""The flags of `characterize` that need parsing, and its questions as commands to copy."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from typer import Context

from qosdx.core.errors import InputError
from qosdx.core.units import SECOND, parse_duration


def seconds(flag: str, text: str | None) -> float | None:
    try:
        ns = None if text is None else parse_duration(text)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None
    if ns is not None and ns <= 0:
        raise InputError(f"{flag} is {text!r}. Give a duration above zero, such as '1h'.")
    return None if ns is None else ns / SECOND


def named_groups(flags: list[str], path: Path | None) -> dict[str, list[str]]:
    from qosdx.characterization.groups import read_groups

    groups = read_groups(path) if path else {}
    for flag in flags:
        name, _, servers = flag.partition("=")
        if not name.strip() or not servers.strip():
            raise InputError(f"--group {flag!r} is not NAME=SERVERS. Write it as 'web=web-*,db-1'.")
        groups.setdefault(name.strip(), []).extend(part.strip() for part in servers.split(","))
    return groups


def idle_limits(flags: list[str], metrics: Sequence[str | None]) -> dict[str | None, float]:
    """By the metric's full name, and under None for any."""
    from qosdx.formats.names.choice import metrics_like

    limits: dict[str | None, float] = {}
    for flag in flags:
        wanted, _, text = flag.rpartition("=")
        try:
            limit = float(text)
        except ValueError:
            limit = float("nan")
        if limit != limit:
            raise InputError(f"--idle-below is {flag!r}. Give a number, as in 10 or memory=40.")
        names = [name for name in metrics if name]
        chosen: Sequence[str | None] = (
            metrics_like(wanted, names, "What was read") if wanted else [None]
        )
        limits |= dict.fromkeys(chosen, limit)
    return limits


@contextmanager
def questions_as_commands(context: Context) -> Iterator[None]:
    """Each answer becomes this command, with one flag more."""
    from qosdx.formats.stated import Question, as_flag

    try:
        yield
    except Question as question:
        command = f"{context.command_path} {shlex.join(_words(context, question.replaces))}"
        raise InputError(question.worded(lambda *each: f"{command} {as_flag(*each)}")) from None


def _words(context: Context, without: tuple[str, str] | None) -> list[str]:
    words = []
    for parameter in context.command.params:
        given: Any = context.params[str(parameter.name)]
        flag = parameter.opts[:1] if parameter.param_type_name == "option" else []
        for each in given if isinstance(given, list | tuple) else [given]:
            if each not in (None, parameter.default) and (parameter.name, each) != without:
                words += flag if each is True else [*flag, str(each)]
    return words
