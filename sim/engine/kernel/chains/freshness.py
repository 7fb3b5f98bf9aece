"""The age of a periodic chain's output: the field's measures of it, and the utility that it earns.

A *sample* is a read by the chain's first stage, and an *output* is a write by its last. The
output's *age* is the time since the sample behind it was taken. The chain earns for as long as that
age is within its deadline, and is *stale* for the rest of the time. Each period of the last stage
is counted like one instance. A parameter `chain` is the chain's index.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.clock import NEVER
from qosdx.sim.engine.kernel.chain_records import NO_SAMPLE, VisitRow
from qosdx.sim.engine.kernel.records import LATE, ON_TIME, KernelTables
from qosdx.sim.engine.kernel.tallies import count_end, count_in_chain


@inlined
def note_sample(state: KernelTables, chain: int, now_ns: int) -> None:
    """Note that the first stage takes a sample. The earliest one starts the first reaction time."""
    if state.freshness[chain].shown_ns == NO_SAMPLE:
        state.freshness[chain].shown_ns = now_ns


@inlined
def put_out(state: KernelTables, chain: int, visit: VisitRow, now_ns: int) -> None:
    """Replace the chain's output by the value that a job of its last stage has read.

    Nothing changes if the job found no value, or one that is older than the present output.
    """
    output = state.freshness[chain]
    if visit.sample_ns == NO_SAMPLE or (output.has_output and visit.sample_ns < output.sample_ns):
        return
    _book(state, chain, now_ns)
    if output.has_output:
        output.max_age_ns = max(output.max_age_ns, now_ns - output.sample_ns)
    # An event that just missed the sample at `shown_ns` first shows in an output of a newer sample.
    if visit.sample_ns > output.shown_ns:
        output.max_reaction_ns = max(output.max_reaction_ns, now_ns - output.shown_ns)
        output.shown_ns = visit.sample_ns
    output.max_reduced_age_ns = max(output.max_reduced_age_ns, now_ns - visit.sample_ns)
    output.reduced_age_ns += now_ns - visit.sample_ns
    output.outputs += 1
    output.has_output = True
    output.sample_ns = visit.sample_ns
    output.worth = visit.worth


@inlined
def begin_period(state: KernelTables, chain: int, now_ns: int) -> None:
    """Count the last stage's period that ends now, and begin the next one."""
    output = state.freshness[chain]
    if output.booked_ns != NEVER and now_ns <= output.end_ns:
        _book(state, chain, now_ns)
        _count_period(state, chain)
    output.booked_ns = now_ns if output.start_ns <= now_ns < output.end_ns else NEVER
    output.began_ns = now_ns
    output.oldest_ns = output.stale_ns = 0
    output.first_stale_ns = NEVER
    output.below_top = 0.0


@inlined
def _book(state: KernelTables, chain: int, now_ns: int) -> None:
    """Add the time until now, in which the output has not changed, to the present period."""
    output, tally = state.freshness[chain], state.tasks[state.chains[chain].tally]
    if now_ns <= output.booked_ns:
        return
    fresh_until_ns = max(output.booked_ns, min(now_ns, output.sample_ns + tally.deadline_ns))
    output.below_top += (fresh_until_ns - output.booked_ns) * (tally.best - output.worth)
    output.oldest_ns = max(output.oldest_ns, now_ns - output.sample_ns)
    output.booked_ns = now_ns
    if fresh_until_ns < now_ns:
        output.stale_ns += now_ns - fresh_until_ns
        output.first_stale_ns = min(output.first_stale_ns, fresh_until_ns)
        # Downtime is to blame until a sample from after it has come through the whole chain.
        was_down = output.dropped_ns >= output.sample_ns
        output.stale_account = output.down_account if was_down else tally.miss_account


@inlined
def _count_period(state: KernelTables, index: int) -> None:
    """Count a period like an instance, which is late if the output was stale at any time in it."""
    chain, output = state.chains[index], state.freshness[index]
    tally, length_ns = state.tasks[chain.tally], output.booked_ns - output.began_ns
    how = LATE if output.stale_ns > 0 else ON_TIME
    tally.released += 1
    count_end(tally, how, 0.0, length_ns * tally.best, output.first_stale_ns)
    count_in_chain(state, chain, how, output.oldest_ns)
    tally.utility_ns += (length_ns - output.stale_ns) * tally.best - output.below_top
    state.lost_ns[tally.level_account] += output.below_top
    state.lost_ns[output.stale_account] += output.stale_ns * tally.best
    # A periodic chain has only one path, so all of it is critical.
    for at in range(chain.first_stage, chain.last_stage + 1):
        state.stages[at].critical += 1
        if at < chain.last_stage:
            state.edges[state.stages[at].first_edge].critical += 1
    chain.judged_ns += length_ns
    chain.stale_ns += output.stale_ns
