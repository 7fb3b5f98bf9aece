"""Simulated time, in integer nanoseconds, on SimPy's event loop."""

from typing import cast

import simpy

from qosdx.system.clock import Phase, Process

NEVER = 2**62  # This time is later than any run, and leaves room for sums in 64 bits.


class SimulatedClock(simpy.Environment):
    """A SimPy environment whose timeouts have a phase."""

    @property
    def now_ns(self) -> int:
        """The time since the start of the run."""
        return self._now  # type: ignore[return-value]

    def process(self, generator: Process) -> simpy.Process:
        """Start a process. An error in it is raised as it is, whereas SimPy would raise a copy.

        Returns:
            SimPy's event for the end of the process.
        """
        process = simpy.Process(self, generator)
        process.callbacks.append(_raise_failure)
        return process

    def after(self, delay_ns: int, phase: Phase) -> simpy.Event:
        """Return an event like SimPy's `timeout`, which happens in a given phase of its instant."""
        event = simpy.Event(self)
        event._ok, event._value = True, None  # `simpy.Timeout` marks itself as triggered like this.
        self.schedule(event, phase, delay_ns)  # type: ignore[arg-type]
        return event

    def at(self, time_ns: int, phase: Phase) -> simpy.Event:
        """Return an event that happens at the absolute time `time_ns`, in the given phase."""
        return self.after(time_ns - self.now_ns, phase)


def _raise_failure(process: simpy.Event) -> None:
    if not process.ok:
        raise cast(BaseException, process.value)
