"""Counts what has become of a job or of a chain's instance, and books the utility that it lost."""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.chain_records import ChainRow
from qosdx.sim.engine.kernel.records import CANCELLED, LATE, NONE, ON_TIME, KernelTables, TaskRow
from qosdx.sim.engine.kernel.responses import count_response


@inlined
def count_end(tally: TaskRow, how: int, worth: float, best: float, miss_ns: int) -> None:
    """A job has ended, or an instance. If that is a miss, it was certain from `miss_ns`."""
    if how == CANCELLED:
        tally.cancelled += 1
        return
    tally.best_utility_ns += best
    if how <= LATE:
        tally.completed += 1
    if how == ON_TIME:
        tally.utility_ns += worth
        return
    tally.first_miss_ns = min(tally.first_miss_ns, miss_ns)
    if how == LATE:
        tally.late += 1
    else:
        tally.aborted += 1


@inlined
def book_loss(
    state: KernelTables, tally: TaskRow, how: int, worth: float, best: float, down_account: int
) -> None:
    """Add what a job or an instance has not earned to the account that is to blame.

    `down_account` is NONE unless it was lost because a replica was down.
    """
    if how == ON_TIME:
        state.lost_ns[tally.level_account] += best - worth
    elif down_account != NONE:
        state.lost_ns[down_account] += best
    elif how != CANCELLED:
        state.lost_ns[tally.miss_account] += best


@inlined
def count_in_chain(state: KernelTables, chain: ChainRow, how: int, latency_ns: int) -> None:
    """Add an instance that has ended to its chain's counters. Only a complete one has a latency."""
    if how == ON_TIME:
        chain.on_time += 1
    elif how != CANCELLED:
        chain.missed += 1
    if how <= LATE:
        count_response(state, chain.tally, latency_ns)
        chain.completed += 1
        chain.latency_ns += latency_ns
        chain.sampled_worst_ns = max(chain.sampled_worst_ns, latency_ns)
        chain.read_worst_ns = max(chain.read_worst_ns, latency_ns)
