"""The counting of what has become of a job or a chain's instance, and of the utility that it lost.

A *tally* is a row of the table of tasks, which has a row for each chain too. An *account* is a row
of `lost_ns`, which collects the utility that was lost for one reason. A parameter `how` is the way
in which the job ended, such as ON_TIME.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.chain_records import ChainRow
from qosdx.sim.engine.kernel.records import CANCELLED, LATE, NONE, ON_TIME, KernelTables, TaskRow
from qosdx.sim.engine.kernel.responses import count_response


@inlined
def count_end(tally: TaskRow, how: int, worth: float, best: float, miss_ns: int) -> None:
    """Count the end of a job or of an instance in its tally.

    Args:
        tally: The row of the task or the chain.
        how: The way in which the job ended.
        worth: The utility that the job earns if it was on time.
        best: The utility that it would have earned on time at the top level.
        miss_ns: If the job missed its deadline, the time from which that was certain.
    """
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
    """Add the utility that a job or an instance has not earned to the account that is to blame.

    Args:
        state: The kernel's tables.
        tally: The row of the task or the chain, which names its accounts.
        how: The way in which the job ended.
        worth: The utility that the job earns if it was on time.
        best: The utility that it would have earned on time at the top level.
        down_account: The account to blame if it was lost because a replica was down, or else NONE.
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
