"""What the manager needs of a clock, and the order of the events at one instant.

The manager's code is written against the protocol `Clock`, so that it does not depend on SimPy. The
simulator's clock is `qosdx.sim.clock.SimulatedClock`.
"""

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

    # The numbers begin at 2, because SimPy keeps 0 and 1 for starting and joining processes.
    ACTION = 2  # Actions end.
    MEASURE = 3  # Monitors take their readings.
    DECIDE = 4  # The manager receives readings, and decides.
    END = 5  # The run ends here, so the later phases of its last instant never happen.
    ARRIVAL = 6  # Tasks arrive and leave.
    FAULT = 7  # Faults begin, change and end.
    WORKLOAD = 8  # The sizes of inputs and the nodes' cost noise change.


class Clock(Protocol):
    """A clock tells the time in integer nanoseconds, and runs processes."""

    @property
    def now_ns(self) -> int:
        """The time since the start of the run."""

    def after(self, delay_ns: int, phase: Phase) -> Any:
        """Return the event that a process yields to wait for `delay_ns`, and then for `phase`."""

    def process(self, generator: Process) -> Any:
        """Start a process, which runs for the first time when the caller next yields."""
