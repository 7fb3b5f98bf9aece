"""What a user can state about an input, and the error that asks for what is still unclear.

The readers work out a file's layout by themselves. Where several readings are possible, they do not
guess. They raise a `Question`, which lists the statements that would settle it.
"""

import math
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from zoneinfo import available_timezones

from qosdx.core.errors import InputError, suggest

# If the user gives this word as the server's column, each column of the table is a server.
HEADER = "header"
_DATE_ORDERS = ("dmy", "mdy")
_MOST_ANSWERS = 12  # A question gives a line of its own to at most this many answers.


@dataclass(frozen=True)
class Stated:
    """The facts that the user states about an input. None leaves a fact to the reader.

    Attributes:
        metrics: The metrics to read. If there is none, the CPU's load is read.
        time: The column of times.
        server: The column or JSON label that names the servers, or "header" if each column is one.
        value: The one column of values.
        encoding: The encoding of the text.
        timezone: The zone of times that name none, such as "Europe/Rome".
        date_order: "dmy" or "mdy", for dates such as 01/02/2024.
        step_s: The time between the rows of a file without times. Other files are averaged to it.

    Raises:
        InputError: If the date order, the step or the time zone is invalid.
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
    """Return a keyword and its value as a command-line option, such as `--date-order dmy`."""
    return shlex.join([f"--{key.replace('_', '-')}", value])


class Question(InputError):
    """The error for an input that can be read in several ways, so that the user has to choose.

    Attributes:
        problem: The sentence that says what is unclear.
        answers: The choices. Each is a keyword of `read_series` with its value.
        replaces: The keyword and value that were too vague, if any. The chosen answer takes their
            place.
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
        """Return the message, with a line for each answer.

        Args:
            spell: A function that writes a keyword and its value as the user would type them.
        """
        lines = [spell(*answer) for answer in self.answers[:_MOST_ANSWERS]]
        if rest := [value for _, value in self.answers[_MOST_ANSWERS:]]:
            lines.append(f"or likewise: {', '.join(rest[: 10 * _MOST_ANSWERS])}")
        return "\n  ".join([f"{self.problem} Say which:", *lines])
