"""The tables of a run's chains: what became of their instances, and where the time went.

A *chain* is a graph of tasks, its *stages*, with one deadline from end to end. An *instance* is one
pass through it, and a *hop* is the passage of a message to a stage. An instance's *critical path*
leads back from the stage that finished last, always along the input that arrived last.

The kernel's counters for chains run from the start of the run. So each figure here is the
difference between two copies of them, such as those at the end of the warm-up and now.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from qosdx.core.units import MS, SECOND
from qosdx.scenarios.results import records
from qosdx.scenarios.results.records import (
    ChainReadingRecord,
    ChainRecord,
    EdgeRecord,
    StageRecord,
    table,
)
from qosdx.scenarios.wiring.recorder import ChainCounters, Sample
from qosdx.sim.chain_monitors import mean_between
from qosdx.sim.clock import NEVER
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.chain import Chain
from qosdx.sim.engine.kernel.chain_records import Freshness
from qosdx.sim.engine.tally import responses_ns
from qosdx.system.readings import Readings

_DIGITS = 4
_PERCENTILES = (50, 95, 99, 100)


def utility_ns(chain: Chain, now_ns: int) -> tuple[float, float]:
    """Return the utility that a chain has earned, and the most that it could have earned.

    An unfinished instance that is past its deadline counts as lost.
    """
    overdue = int((chain.unfinished()["deadline_ns"] <= now_ns).sum())
    return chain.tally.utility_ns, chain.tally.best_utility_ns + overdue * chain.tally.best


def chain_table(cluster: Cluster, at_warmup: ChainCounters) -> pd.DataFrame:
    """Return a `ChainRecord` for each chain, on its instances since the warm-up.

    An unfinished instance that is past its deadline counts as a miss.
    """
    if not cluster.chains:
        return table(ChainRecord, ())
    now_ns, rows = cluster.clock.now_ns, []
    before, now = at_warmup.chains, cluster.tables.arrays.chains
    means_ns = mean_between(before, now, "latency_ns", "completed")
    stale = mean_between(before, now, "stale_ns", "judged_ns")
    # The kernel lists the tasks' response times first, and then the chains' latencies.
    latencies_ns = responses_ns(cluster.tables, _PERCENTILES)[len(cluster.tasks) :]
    for chain, mean_ns, own_ns in zip(cluster.chains, means_ns, latencies_ns, strict=True):
        tally, deadlines_ns = chain.tally, chain.unfinished()["deadline_ns"]
        overdue_ns = deadlines_ns[deadlines_ns <= now_ns]
        first_miss_ns = overdue_ns.min(initial=tally.first_miss_ns)
        earned_ns, best_ns = utility_ns(chain, now_ns)
        p50_ms, p95_ms, p99_ms, worst_ms = own_ns / MS
        record = ChainRecord(
            chain=chain.spec.name,
            hard=chain.spec.hard,
            deadline_ms=chain.spec.deadline_ns / MS,
            released=tally.released,
            completed=tally.completed,
            deadline_misses=tally.late + tally.aborted + len(overdue_ns),
            completed_late=tally.late,
            lost=tally.aborted,
            cancelled=tally.cancelled,
            pending_at_end=len(deadlines_ns),
            overdue_at_end=len(overdue_ns),
            first_miss_s=math.nan if first_miss_ns == NEVER else first_miss_ns / SECOND,
            utility_lost_pct=100 * (1 - earned_ns / best_ns) if best_ns else 0.0,
            mean_latency_ms=mean_ns / MS,
            p50_latency_ms=p50_ms,
            p95_latency_ms=p95_ms,
            p99_latency_ms=p99_ms,
            worst_latency_ms=worst_ms,
            communication=chain.spec.communication,
            stale_pct=100 * stale[chain.index],
            **_ages_ms(chain.freshness),
        )
        rows.append(record)
    return table(ChainRecord, rows)


def _ages_ms(output: Freshness) -> dict[str, float]:
    """Return a periodic chain's reaction time and data ages. One without a value yet is NaN."""
    ages_ns = {
        "max_reaction_ms": output.max_reaction_ns,
        "max_age_ms": output.max_age_ns,
        "max_reduced_age_ms": output.max_reduced_age_ns,
        "mean_reduced_age_ms": output.reduced_age_ns / max(1, output.outputs),
    }
    return {name: age_ns / MS or math.nan for name, age_ns in ages_ns.items()}


def stage_table(cluster: Cluster, at_warmup: ChainCounters) -> pd.DataFrame:
    """Return a `StageRecord` for each stage of each chain, on the time since the warm-up."""
    if not cluster.chains:
        return table(StageRecord, ())
    before, now = at_warmup.stages, cluster.tables.arrays.stages
    completed = cluster.tables.arrays.chains["completed"] - at_warmup.chains["completed"]
    hop_ms, stage_ms, critical_pct = _stage_columns(before, now, completed).values()
    lost = (now[column] - before[column] for column in ("lost_in_hop", "lost_in_stage"))
    columns = (*stage_names(cluster), hop_ms, stage_ms, *lost, critical_pct)
    return table(StageRecord, zip(*columns, strict=True))


def edge_table(cluster: Cluster, at_warmup: ChainCounters) -> pd.DataFrame:
    """Return an `EdgeRecord` for each edge of each chain, on the time since the warm-up."""
    if not cluster.chains:
        return table(EdgeRecord, ())
    state = cluster.tables.arrays
    chains, stages = stage_names(cluster)
    completed = state.chains["completed"] - at_warmup.chains["completed"]
    chain_of_edge = state.stages["chain"][state.edges["sender"]]
    of_own_chain = completed[chain_of_edge]
    shares_pct = _critical_pct(at_warmup.edges, state.edges, of_own_chain)
    ends = state.edges[["sender", "receiver"]].tolist()
    rows = []
    for (sender, receiver), share_pct in zip(ends, shares_pct, strict=True):
        rows.append((chains[sender], stages[sender], stages[receiver], share_pct))
    return table(EdgeRecord, rows)


def over_time(cluster: Cluster, samples: Sequence[Sample]) -> dict[str, pd.DataFrame]:
    """Return the tables `chains_over_time` and `stages_over_time`, by those names.

    They have a row for each chain or stage, and for each interval between two samples.
    """
    if not cluster.chains:
        return {
            "chains_over_time": table(records.ChainInterval, ()),
            "stages_over_time": table(records.StageInterval, ()),
        }
    ends_s = np.array([sample.time_ns for sample in samples[1:]]) / SECOND
    of_chains, of_stages = interval_columns(samples)
    chain_names = {"chain": [chain.spec.name for chain in cluster.chains]}
    stages = dict(zip(("chain", "stage"), stage_names(cluster), strict=True))
    return {
        "chains_over_time": _tidy(ends_s, chain_names, of_chains),
        "stages_over_time": _tidy(ends_s, stages, of_stages),
    }


def interval_columns(
    samples: Sequence[Sample],
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Return the measures of the chains and of the stages, for each interval between samples.

    Returns:
        The chains' measures and the stages' measures, each by the name of its column. An array has
        a row for each interval, and a column for each chain or stage.
    """
    chains = _stacked([sample.chains for sample in samples])
    stages = _stacked([sample.stages for sample in samples])
    missed, on_time = (np.diff(chains[column], axis=0) for column in ("missed", "on_time"))
    ended = missed + on_time
    worst_ns = chains["sampled_worst_ns"][1:]
    of_chains = {
        "mean_latency_ms": mean_between(chains[:-1], chains[1:], "latency_ns", "completed") / MS,
        "worst_latency_ms": np.where(worst_ns, worst_ns / MS, math.nan),
        "miss_pct": 100 * missed / np.where(ended, ended, math.nan),
    }
    completed = np.diff(chains["completed"], axis=0)
    return of_chains, _stage_columns(stages[:-1], stages[1:], completed)


def _stacked(rows: list[np.ndarray]) -> np.ndarray:
    """Return arrays of records stacked into one, as `np.stack` would.

    `np.stack` compares the fields of every array, which would take longer than the run itself.
    """
    joined = b"".join(row.tobytes() for row in rows)
    return np.frombuffer(joined, rows[0].dtype).reshape(len(rows), -1)


def _stage_columns(
    before: np.ndarray, after: np.ndarray, completed: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the stages' `hop_ms`, `stage_ms` and `critical_pct` between two times.

    Args:
        before: The stages' counters at the earlier time.
        after: The stages' counters at the later time.
        completed: The instances that each chain completed in between.
    """
    of_own_chain = np.take_along_axis(completed, after["chain"].astype(int), axis=-1)
    return {
        "hop_ms": mean_between(before, after, "hop_ns", "hops") / MS,
        "stage_ms": mean_between(before, after, "stage_ns", "visits") / MS,
        "critical_pct": _critical_pct(before, after, of_own_chain),
    }


def _critical_pct(before: np.ndarray, after: np.ndarray, completed: np.ndarray) -> np.ndarray:
    """Return the share of instances that had each stage or edge on their critical path."""
    return 100 * (after["critical"] - before["critical"]) / np.where(completed, completed, math.nan)


def stage_names(cluster: Cluster) -> tuple[list[str], list[str]]:
    """Return the chain's name and the stage's name for each stage of each chain, as two lists."""
    pairs = [(chain.spec.name, task.spec.name) for chain in cluster.chains for task in chain.stages]
    return [chain for chain, _ in pairs], [stage for _, stage in pairs]


def _tidy(
    ends_s: np.ndarray, names: dict[str, list[str]], columns: dict[str, np.ndarray]
) -> pd.DataFrame:
    """Return a long table, with a row for each interval and each chain or stage.

    Args:
        ends_s: The time at which each interval ends.
        names: The columns that name the chains or stages.
        columns: The measures, each with a row for an interval and a column for a chain or stage.
    """
    width = len(names["chain"])
    places = np.tile(range(width), len(ends_s))
    labels = {column: pd.Index(values).take(places) for column, values in names.items()}
    measures = {column: values.ravel().round(_DIGITS) for column, values in columns.items()}
    return pd.DataFrame({"time_s": np.repeat(ends_s, width), **labels, **measures})


def reading_table(cluster: Cluster, readings: Sequence[Readings]) -> pd.DataFrame:
    """Return all that the chains' monitors reported, as a table of `ChainReadingRecord`."""
    return table(ChainReadingRecord, (row for each in readings for row in _rows(cluster, each)))


def _rows(cluster: Cluster, readings: Readings) -> Iterator[tuple[float, str, str, float, float]]:
    """Yield one period's row for each chain, hop, stage and link."""
    seen, time_s = readings.chains, readings.time_ns / SECOND
    if seen is None:
        return
    for at, chain in enumerate(cluster.chains):
        yield time_s, "chain", chain.spec.name, seen.latency_ns[at] / MS, seen.missed[at]
        for stage in chain.stages:
            if stage.spec.chain != at:
                continue  # A task in several chains is listed only under its first.
            name, task = stage.spec.name, stage.index
            if any(row.inputs for row in stage.stages):
                yield time_s, "hop", name, seen.hop_ns[task] / MS, seen.lost_in_hop[task]
            yield time_s, "stage", name, seen.stage_ns[task] / MS, seen.lost_in_stage[task]
    for link in seen.links:
        yield time_s, "link", cluster.links[link.ends].name, link.delay_ns / MS, link.lost
