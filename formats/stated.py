"""This module defines what a user can state about an input, and how to ask for what is unclear."""

import math
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from zoneinfo import available_timezones

from qosdx.core.errors import InputError, suggest

# If the user gives this word as the server's column, each column of the table is a server.
HEADER = "header"
_DATE_ORDERS = ("dmy", "mdy")
_MOST_ANSWERS = 12


@dataclass(frozen=True)
class Stated:
    """The facts that the user states about an input, which are the keywords of `read_series`.

    Raises InputError for an invalid date order, step or time zone.
    """

    metrics: Sequence[str] = ()
    time: str | None = None
    server: str | None = None
    value: str | None = None
    encoding: str | None = None
    timezone: str | None = None
    date_order: str | None = None
    step_s: float | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, *_DATE_ORDERS):
            choices = suggest(str(self.date_order), _DATE_ORDERS)
            raise InputError(f"{self.date_order!r} is not an order of dates. {choices}")
        if self.step_s is not None and not 0 < self.step_s < math.inf:
            raise InputError(f"The step is {self.step_s:g}s. Give a --step above zero, like 5min.")
        if self.timezone is not None and self.timezone not in available_timezones():
            city = self.timezone.rpartition("/")[2].casefold()
            near = [zone for zone in available_timezones() if city in zone.casefold()]
            example = min(near, key=len, default="Europe/Berlin")
            raise InputError(f"{self.timezone!r} is no time zone. Name one such as {example}.")


def as_flag(key: str, value: str) -> str:
    """Spell a keyword and its value as a command-line option, such as `--date-order dmy`."""
    return shlex.join([f"--{key.replace('_', '-')}", value])


class Question(InputError):
    """The error for an input that can be read in several ways, so that the user has to choose.

    Each of the `answers` is a keyword of `read_series` with its value. `replaces` is the keyword
    and value that were too vague, if any, and that the chosen answer takes the place of.
    """

    def __init__(
        self,
        problem: str,
        answers: Sequence[tuple[str, str]],
        replaces: tuple[str, str] | None = None,
    ) -> None:
        super().__init__(problem, answers, replaces)
        self.problem, self.answers, self.replaces = problem, answers, replaces

    def __str__(self) -> str:
        return self.worded(as_flag)

    def worded(self, spell: Callable[[str, str], str]) -> str:
        """Return the message, with a line for each answer, which `spell` writes as a user would."""
        lines = [spell(*answer) for answer in self.answers[:_MOST_ANSWERS]]
        if rest := [value for _, value in self.answers[_MOST_ANSWERS:]]:
            lines.append(f"or likewise: {', '.join(rest[: 10 * _MOST_ANSWERS])}")
        return "\n  ".join([f"{self.problem} Say which:", *lines])
