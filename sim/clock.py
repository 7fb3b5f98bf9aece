"""Simulated time, in integer nanoseconds, and the order of events at one instant."""

from collections.abc import Generator
from enum import IntEnum
from typing import Any, cast

import simpy

NEVER = 2**62

Process = Generator[simpy.Event, Any, Any]


class Phase(IntEnum):
    """What happens first at one instant.

    Jobs complete, and then miss their deadlines, before all of these. Jobs are released after
    all of them. Events of one phase keep the order in which they were scheduled.
    """

    ACTION = 2  # SimPy's own priorities, 0 and 1, start and join processes
    MEASURE = 3
    DECIDE = 4
    END = 5  # of the run
    ARRIVAL = 6
    FAULT = 7
    WORKLOAD = 8


class SimulatedClock(simpy.Environment):
    """A SimPy environment whose timeouts have a phase."""

    @property
    def now_ns(self) -> int:
        return self._now  # type: ignore[return-value]

    def process(self, generator: Process) -> simpy.Process:
        """Start a process. Its error, if any, is raised as it is; SimPy would raise a copy."""
        process = simpy.Process(self, generator)
        process.callbacks.append(_raise_failure)
        return process

    def after(self, delay_ns: int, phase: Phase) -> simpy.Event:
        """`timeout`, in a given phase of its instant."""
        event = simpy.Event(self)
        event._ok, event._value = True, None  # as simpy.Timeout marks itself
        self.schedule(event, cast(simpy.events.EventPriority, phase), delay_ns)
        return event

    def at(self, time_ns: int, phase: Phase) -> simpy.Event:
        return self.after(time_ns - self.now_ns, phase)


def _raise_failure(process: simpy.Event) -> None:
    if not process.ok:
        raise cast(BaseException, process.value)
