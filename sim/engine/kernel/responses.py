"""Each task's histogram of response times, in memory that does not grow with its jobs.

The bins are on a logarithmic scale, and each is 1% wide. They come in *pages* of consecutive bins,
and a task gets a page only when a response first falls on it. A chain has a histogram too, of its
latencies.
"""

import math
from typing import Any

from qosdx.core.compiling import Compiled, inlined
from qosdx.sim.clock import NEVER
from qosdx.sim.engine.kernel.records import NONE, KernelTables

PAGE = 32  # A page has this many bins.
_BINS_PER_E = 1 / math.log(1.01)  # This many bins span a factor of e.
PAGES = int(math.log(NEVER) * _BINS_PER_E) // PAGE + 1  # This many pages cover all possible times.


@inlined
def count_response(state: KernelTables, task: int, response_ns: int) -> None:
    """Add a response time, which must be above 0, to the histogram of a row of `tasks`."""
    number = int(math.log(response_ns) * _BINS_PER_E)
    page = number // PAGE
    if state.pages[task, page] == NONE:
        state.pages[task, page] = state.status[0].bins_used
        state.status[0].bins_used += PAGE
    found = state.bins[state.pages[task, page] + number % PAGE]
    found.count += 1
    found.longest_ns = max(found.longest_ns, response_ns)


@Compiled
def find_percentiles(state: KernelTables, percentiles: Any, found_ns: Any) -> None:
    """Find percentiles of the response times in each histogram.

    Args:
        state: The kernel's tables.
        percentiles: The percentiles to find, from 0 to 100, in rising order.
        found_ns: Filled, by row of `tasks` and by percentile, with a response time that occurred
            and is at most 1% above the percentile. A row without responses is left as it is.
    """
    for task in range(len(state.tasks)):
        completed = state.tasks[task].completed
        seen = column = 0
        for page in range(PAGES):
            start = state.pages[task, page]
            if start == NONE:
                continue
            for at in range(start, start + PAGE):
                seen += state.bins[at].count
                while seen and column < len(percentiles):
                    if 100 * seen < completed * percentiles[column]:
                        break
                    found_ns[task, column] = float(state.bins[at].longest_ns)
                    column += 1
