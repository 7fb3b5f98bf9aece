"""What became of a task's jobs, in memory that does not grow with their number."""

import math
from array import array

import numpy as np

from qosdx.sim.clock import NEVER

_BUFFER = 4096
_BINS_PER_E = 1 / math.log(1.01)


class Tally:
    """Counts, utility, and a histogram of response times whose bins are 1% wide."""

    def __init__(self) -> None:
        self.restart(in_progress=0)

    def restart(self, in_progress: int) -> None:
        """Forget the past. Jobs still in progress will be counted, so they count as released."""
        self.released = in_progress
        self.late = 0  # completed after the deadline
        self.aborted = 0  # removed at the deadline, or because the task was down
        self.cancelled = 0  # the task left before the deadline
        self.utility_ns = 0.0  # weight x utility x period, of the jobs on time
        self.best_utility_ns = 0.0  # the same with every finished job on time at the top level
        self.first_miss_ns = NEVER
        self.responses_ns = array("q")  # not yet in the histogram
        self._bins: dict[int, tuple[int, int]] = {}  # count, and the longest response seen

    def book(self, released: int) -> None:
        self.released += released
        if len(self.responses_ns) >= _BUFFER:
            self.flush()

    def flush(self) -> None:
        """Move the buffered response times into the histogram."""
        if not self.responses_ns:
            return
        ordered = np.sort(self.responses_ns)[::-1]
        del self.responses_ns[:]
        numbers = (np.log(ordered) * _BINS_PER_E).astype(int)
        bins, first, counts = np.unique(numbers, return_index=True, return_counts=True)
        for number, count, longest in zip(
            bins.tolist(), counts.tolist(), ordered[first].tolist(), strict=True
        ):
            had, had_longest = self._bins.get(number, (0, 0))
            self._bins[number] = (had + count, max(had_longest, longest))

    @property
    def completed(self) -> int:
        return len(self.responses_ns) + sum(count for count, _ in self._bins.values())

    def response_ns(self, percentile: int) -> float:
        """A response that occurred, at most 1% above the percentile. Exact at 100; NaN if none."""
        self.flush()
        wanted = -(-self.completed * percentile // 100)
        for number in sorted(self._bins):
            count, longest = self._bins[number]
            wanted -= count
            if wanted <= 0:
                return longest
        return math.nan
