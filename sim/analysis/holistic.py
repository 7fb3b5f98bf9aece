"""Bounds on responses where the end of one job releases another: compositional analysis.

A stage's releases bunch up, since the stage before it takes now longer and now shorter. Each
resource is analysed with the releases that the others let through, until nothing changes. How
close together they can be follows from the busy times, after Schliecker and others (2008).
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from qosdx.sim.analysis.one_core import TooLongError, budget

_MOST_STEPS = 30_000  # for one part, in all rounds together
_MOST_JOBS = 100  # in one busy period. Past that the rounds are running away, or as good as


@dataclass(eq=False)
class Part:
    """The jobs of one replica on a node, or the messages of one route on a link."""

    resource: Hashable
    cost_ns: int
    least_ns: int  # of a job
    rank: float = 0  # the lowest runs; an equal one counts as lower too, which covers any order
    busy_ns: list[int] | None = field(default_factory=list)  # of 1, 2, ... jobs; None: no bound
    worst_ns: int | None = 0


class Releases:
    """Periodic ones."""

    def __init__(self, period_ns: int) -> None:
        self.period_ns = period_ns

    @property
    def is_bounded(self) -> bool:
        return True

    def span_ns(self, count: int) -> int:
        """The least time from the first to the last of so many in a row."""
        return (count - 1) * self.period_ns

    def most_in(self, window_ns: int) -> int:
        """How many a window can hold, if one at its very end does not count."""
        count = -(-window_ns // self.period_ns)
        while self.span_ns(count + 1) < window_ns:
            count += 1
        return count

    def forget(self) -> None:
        """The busy times before these have changed."""


class Completions(Releases):
    """Those that follow when all the `parts` have ended their job for one of the `source`."""

    def __init__(self, source: Releases, parts: Sequence[Part]) -> None:
        super().__init__(source.period_ns)
        self._source, self._parts = source, parts
        self._spans_ns: dict[int, int] = {}

    @property
    def is_bounded(self) -> bool:
        return self._source.is_bounded and all(part.busy_ns is not None for part in self._parts)

    def span_ns(self, count: int) -> int:
        if count not in self._spans_ns:
            spans_ns = [self._after(part, count) for part in self._parts]
            self._spans_ns[count] = min(spans_ns, default=self._source.span_ns(count))
        return self._spans_ns[count]

    def _after(self, part: Part, count: int) -> int:
        """The first ends as late as the kth job of a busy period can, and the last at once."""
        spans_ns = [
            self._source.span_ns(count + earlier) - busy_ns + part.least_ns
            for earlier, busy_ns in enumerate(part.busy_ns or [part.least_ns])
        ]
        return max(min(spans_ns), (count - 1) * part.least_ns)

    def forget(self) -> None:
        self._spans_ns.clear()


class Joined(Releases):
    """Those of a join, which waits for one event of each of its `inputs` (Jersak 2005)."""

    def __init__(self, inputs: Sequence[Releases]) -> None:
        super().__init__(inputs[0].period_ns)
        self._inputs = inputs
        self._is_bounded: bool | None = None

    @property
    def is_bounded(self) -> bool:
        if self._is_bounded is None:  # Many paths lead through a join, so the answer is kept.
            self._is_bounded = all(each.is_bounded for each in self._inputs)
        return self._is_bounded

    def span_ns(self, count: int) -> int:
        return min(each.span_ns(count) for each in self._inputs)

    def forget(self) -> None:
        self._is_bounded = None
        for each in self._inputs:
            each.forget()


def bound_responses(released: dict[Part, Releases]) -> None:
    """Fill in each part's `worst_ns`, or None. A part must come after those that release it."""
    sharing: dict[Hashable, list[Part]] = {}
    for part in released:
        sharing.setdefault(part.resource, []).append(part)
    steps = {part: budget(_MOST_STEPS) for part in released}
    changed = True
    while changed:
        changed = False
        for part, own in released.items():
            own.forget()
            if part.busy_ns is None:
                continue
            peers = sharing[part.resource]
            higher = [(p, released[p]) for p in peers if p is not part and p.rank <= part.rank]
            busy_ns = _busy_times_ns(part, own, higher, steps[part])
            changed |= busy_ns != part.busy_ns
            part.busy_ns = busy_ns
            responses_ns = (end - own.span_ns(job) for job, end in enumerate(busy_ns or (), 1))
            part.worst_ns = max(responses_ns, default=None)


def _busy_times_ns(
    part: Part, own: Releases, higher: list[tuple[Part, Releases]], steps: Iterator[None]
) -> list[int] | None:
    """When each job of its longest busy period ends (Lehoczky 1990)."""
    everyone = [(part, own), *higher]
    load = sum(Fraction(each.cost_ns, releases.period_ns) for each, releases in everyone)
    if load > 1 or not all(releases.is_bounded for _, releases in everyone):
        return None
    ends_ns: list[int] = []
    time_ns = 0
    try:
        while not ends_ns or time_ns > own.span_ns(len(ends_ns) + 1):
            if len(ends_ns) == _MOST_JOBS:
                return None
            own_ns, needed_ns = (len(ends_ns) + 1) * part.cost_ns, time_ns + part.cost_ns
            while needed_ns > time_ns:
                next(steps)
                time_ns = needed_ns
                needed_ns = own_ns + sum(r.most_in(time_ns) * each.cost_ns for each, r in higher)
            ends_ns.append(time_ns)
    except TooLongError:
        return None
    return ends_ns
