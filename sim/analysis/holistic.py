"""Bounds on response times where the end of one job releases another: compositional analysis.

A *resource* is a node or a link, and a *part* is one stream of jobs or messages on it. A *busy
period* is a stretch in which the resource always has work of the part's rank or better.

A stage's releases bunch up, because the response time of the stage before it varies. So each
resource is analysed with the releases that the others let through, in rounds, until nothing
changes. How close together releases can be follows from the busy times, after Schliecker and others
(2008).
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from qosdx.sim.analysis.one_core import TooLongError, budget

_MOST_STEPS = 30_000  # One part may take this many steps of iteration, in all rounds together.
# A busy period with more jobs than this gives no bound: the rounds are diverging, or nearly so.
_MOST_JOBS = 100


@dataclass(eq=False)
class Part:
    """The jobs of one replica on a node, or the messages of one route on a link.

    Attributes:
        resource: The key of the node or the link. Parts with equal keys compete.
        cost_ns: The longest time that one job needs.
        least_ns: The shortest time that one job needs.
        rank: The part's priority, where the lowest rank runs. Parts of equal rank count as
            interfering with each other, which covers any order among them.
        busy_ns: The times that the first 1, 2, ... jobs of a busy period can take together, or None
            if they have no bound. `bound_responses` fills it in.
        worst_ns: The bound on the response time, or None. `bound_responses` fills it in.
    """

    resource: Hashable
    cost_ns: int
    least_ns: int
    rank: float = 0
    busy_ns: list[int] | None = field(default_factory=list)
    worst_ns: int | None = 0


class Releases:
    """A model of how close together a part's releases can be. This base class is periodic."""

    def __init__(self, period_ns: int) -> None:
        self.period_ns = period_ns

    @property
    def is_bounded(self) -> bool:
        """Whether there is a bound on how much the releases can bunch up."""
        return True

    def span_ns(self, count: int) -> int:
        """Return the least time from the first to the last of `count` consecutive releases."""
        return (count - 1) * self.period_ns

    def most_in(self, window_ns: int) -> int:
        """Return the most releases that a window can hold, not counting one at its very end."""
        count = -(-window_ns // self.period_ns)  # This division rounds up.
        while self.span_ns(count + 1) < window_ns:
            count += 1
        return count

    def forget(self) -> None:
        """Drop any cached results, because the busy times of earlier parts have changed."""


class Completions(Releases):
    """The releases that happen when all `parts` have ended their jobs for a release of `source`."""

    def __init__(self, source: Releases, parts: Sequence[Part]) -> None:
        super().__init__(source.period_ns)
        self._source, self._parts = source, parts
        self._spans_ns: dict[int, int] = {}

    @property
    def is_bounded(self) -> bool:
        """Whether the source's releases and the busy times of all the parts have bounds."""
        return self._source.is_bounded and all(part.busy_ns is not None for part in self._parts)

    def span_ns(self, count: int) -> int:
        """Return the least time from the first to the last of `count` consecutive completions."""
        if count not in self._spans_ns:
            spans_ns = [self._after(part, count) for part in self._parts]
            self._spans_ns[count] = min(spans_ns, default=self._source.span_ns(count))
        return self._spans_ns[count]

    def _after(self, part: Part, count: int) -> int:
        """Return the least time that `count` consecutive completions of one part can span.

        The first of them ends as late as the kth job of a busy period can, for the worst k. The
        last ends as soon after its release as it can. No two are closer than the part's least cost.
        """
        spans_ns = [
            self._source.span_ns(count + earlier) - busy_ns + part.least_ns
            for earlier, busy_ns in enumerate(part.busy_ns or [part.least_ns])
        ]
        return max(min(spans_ns), (count - 1) * part.least_ns)

    def forget(self) -> None:
        """Drop the cached spans."""
        self._spans_ns.clear()


class Joined(Releases):
    """The releases of a join, which waits for one event from each of its `inputs` (Jersak 2005)."""

    def __init__(self, inputs: Sequence[Releases]) -> None:
        super().__init__(inputs[0].period_ns)
        self._inputs = inputs
        self._is_bounded: bool | None = None

    @property
    def is_bounded(self) -> bool:
        """Whether the releases of all the inputs have bounds."""
        if self._is_bounded is None:  # Many paths lead through a join, so the answer is kept.
            self._is_bounded = all(each.is_bounded for each in self._inputs)
        return self._is_bounded

    def span_ns(self, count: int) -> int:
        """Return the least span of `count` consecutive releases: the least of any input's."""
        return min(each.span_ns(count) for each in self._inputs)

    def forget(self) -> None:
        """Drop the cached results of this join and of its inputs."""
        self._is_bounded = None
        for each in self._inputs:
            each.forget()


def bound_responses(released: dict[Part, Releases]) -> None:
    """Fill in each part's `busy_ns` and `worst_ns`, with None where there is no bound.

    Args:
        released: The releases of each part. A part must come after the parts that release it.
    """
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
    """Return when each job of a part's longest busy period ends (Lehoczky 1990).

    Args:
        part: The part to analyse.
        own: The part's releases.
        higher: The parts that can delay it, each with its releases.
        steps: What is left of the part's budget of steps.

    Returns:
        The times from the start of the busy period, or None if no bound was found.
    """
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
            own_ns = (len(ends_ns) + 1) * part.cost_ns
            needed_ns = time_ns + part.cost_ns
            while needed_ns > time_ns:
                next(steps)
                time_ns = needed_ns
                needed_ns = own_ns + sum(r.most_in(time_ns) * each.cost_ns for each, r in higher)
            ends_ns.append(time_ns)
    except TooLongError:
        return None
    return ends_ns
