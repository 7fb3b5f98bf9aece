"""The opt-in record of single jobs, for a window of time."""

from typing import NamedTuple


class Slice(NamedTuple):
    """A stretch of time in which one job held a processor."""

    node: str
    task: str
    release_ns: int
    start_ns: int
    end_ns: int


class Outcome(NamedTuple):
    """How a job ended: on_time, late, aborted, cancelled, or pending when the run did."""

    node: str
    task: str
    release_ns: int
    deadline_ns: int
    end_ns: int
    outcome: str


class Trace:
    """One node's slices and jobs that overlap the window."""

    def __init__(self, node: str, start_ns: int, end_ns: int) -> None:
        self.node = node
        self.start_ns = start_ns
        self.end_ns = end_ns
        self.slices: list[Slice] = []
        self.outcomes: list[Outcome] = []

    def ran(self, task: str, release_ns: int, start_ns: int, end_ns: int) -> None:
        start_ns, end_ns = max(start_ns, self.start_ns), min(end_ns, self.end_ns)
        if start_ns >= end_ns:
            return
        last = self.slices[-1] if self.slices else None
        if last and (last.task, last.release_ns, last.end_ns) == (task, release_ns, start_ns):
            start_ns = self.slices.pop().start_ns
        self.slices.append(Slice(self.node, task, release_ns, start_ns, end_ns))

    def ended(self, task: str, release_ns: int, deadline_ns: int, end_ns: int, how: str) -> None:
        if release_ns < self.end_ns and end_ns >= self.start_ns:
            self.outcomes.append(Outcome(self.node, task, release_ns, deadline_ns, end_ns, how))
