"""Simulated time, in integer nanoseconds, on SimPy's event loop."""

from typing import cast

import simpy

from qosdx.system.clock import Phase, Process

NEVER = 2**62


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
        self.schedule(event, phase, delay_ns)  # type: ignore[arg-type]
        return event

    def at(self, time_ns: int, phase: Phase) -> simpy.Event:
        return self.after(time_ns - self.now_ns, phase)


def _raise_failure(process: simpy.Event) -> None:
    if not process.ok:
        raise cast(BaseException, process.value)
