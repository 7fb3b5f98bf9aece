"""What the manager needs of a clock, and the order of the events at one instant."""

from collections.abc import Generator
from enum import IntEnum
from typing import Any, Protocol

# A process is a generator, as in SimPy. It yields what `Clock.after` returns, and is resumed then.
Process = Generator[Any, Any, Any]


class Phase(IntEnum):
    """The events of one instant happen in the order of their phases.

    Jobs complete, and then miss their deadlines, before all of these. Jobs are released after
    all of them. Events of one phase keep the order in which they were scheduled.
    """

    ACTION = 2  # SimPy keeps the priorities 0 and 1 for starting and joining processes.
    MEASURE = 3
    DECIDE = 4
    END = 5  # The run ends here, so the later phases of its last instant never happen.
    ARRIVAL = 6
    FAULT = 7
    WORKLOAD = 8


class Clock(Protocol):
    """A clock tells the time in integer nanoseconds, and runs processes."""

    @property
    def now_ns(self) -> int:
        """The time since the start of the run."""

    def after(self, delay_ns: int, phase: Phase) -> Any:
        """Return what a process yields to wait for this long, and then for this phase."""

    def process(self, generator: Process) -> Any:
        """Start a process. It takes its first step when the caller has finished its own."""
