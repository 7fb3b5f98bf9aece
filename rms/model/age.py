"""Predicts for how much of the time a periodic chain's output is *stale*: older than its deadline.

In a periodic chain, each stage runs with its own period. It reads the latest value from a register,
and writes its result to the next stage's register. At a random instant, each stage has added two
things to the output's age: the time from its read to its write, and the time for which its value
has lain in the next register, which is up to a period. This code runs compiled.
"""

import math

from qosdx.core.compiling import inlined, squared
from qosdx.rms.model.hops import HOP_SIGMA, WORST_HOP, hop, slowest_replica
from qosdx.rms.model.lateness import late_share
from qosdx.rms.model.nodes import level_of
from qosdx.rms.model.tables import NONE, DraftChain, DraftTables

# Misses are not independent, but come in runs. So a longer run of misses is taken to be as likely
# as one of this length.
_LONGEST_RUN = 2.0


@inlined
def stale_share(draft: DraftTables, chain: DraftChain, deadline_s: float) -> float:
    """Return the share of the time for which the chain's output is older than `deadline_s`.

    This also sets `chain.latency_s` to the predicted age, and multiplies `chain.delivered` by the
    share of the time that lost messages do not make stale.
    """
    mean_s = variance = worst_s = period_s = 0.0
    for at in range(chain.first_stage, chain.last_stage + 1):
        stage, slowest = draft.stages[at], slowest_replica(draft, draft.stages[at].task)
        stage.missed = stage.dropped = 0.0
        if slowest == NONE:
            continue
        task, replica, hop_s = draft.tasks[stage.task], draft.replicas[slowest], 0.0
        if stage.outputs > 0:
            hop_s, delivered = hop(draft, stage.task, draft.stages[at + 1].task, 1.0)
            stage.dropped = 1 - delivered
        stage.missed, period_s = replica.overloaded, replica.gap_s
        earliest_s = level_of(draft, task).deadline_s if chain.is_let else 0.0
        latest_s = level_of(draft, task).deadline_s if task.aborts else math.inf
        mean_s += min(max(replica.response_s, earliest_s), latest_s) + hop_s + period_s / 2
        worst_s += min(max(replica.worst_response_s, earliest_s), latest_s)
        worst_s += WORST_HOP * hop_s + period_s
        variance += squared(period_s) / 12 + squared(HOP_SIGMA * hop_s)

    # Monitors report the largest age in each period of the last stage, which is half a period above
    # the mean age.
    chain.latency_s = mean_s + period_s / 2
    fresh = 1 - late_share(mean_s, variance, worst_s, deadline_s)
    for at in range(chain.first_stage, chain.last_stage + 1):
        stage = draft.stages[at]
        # The output goes stale once this many of the stage's values in a row have been lost.
        gap_s = level_of(draft, draft.tasks[stage.task]).gap_s
        run = max(1.0, (deadline_s - mean_s) / gap_s + 0.5)
        if stage.missed > 0:
            fresh *= 1 - math.pow(stage.missed, min(run, _LONGEST_RUN))
        if stage.dropped > 0:
            chain.delivered *= 1 - math.pow(stage.dropped, run)
    return 1 - fresh
