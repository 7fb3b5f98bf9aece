"""The tables of a run's tasks, nodes and jobs, and its totals."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.units import MS, SECOND
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.results.chain_tables import utility_ns
from qosdx.scenarios.results.over_time import node_columns
from qosdx.scenarios.results.records import NodeState, table
from qosdx.scenarios.wiring.labels import truth
from qosdx.scenarios.wiring.recorder import Sample
from qosdx.sim.clock import NEVER
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.chain import Chain
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.tally import responses_ns
from qosdx.sim.engine.task import LOBBY, Task
from qosdx.sim.engine.trace import Outcome, RegisterRead, Slice, close_trace, register_reads

_PERCENTILES = {"p50": 50, "p95": 95, "p99": 99, "worst": 100}


class Place(NamedTuple):
    """A task now. A waiting or departed one has no nodes."""

    nodes: tuple[str, ...]
    level: int  # from 1
    levels: int
    misses: int  # of the jobs that have ended


class State(NamedTuple):
    """What `Simulation.state` returns."""

    nodes: list[NodeState]
    tasks: dict[str, Place]


def placement(cluster: Cluster) -> dict[str, Place]:
    """By the tasks' names."""
    names = cluster.node_names
    return {
        task.spec.name: Place(
            nodes=tuple(names[each.node] for each in task.replicas if each.node != LOBBY),
            level=task.level + 1,
            levels=len(task.spec.levels),
            misses=task.row.late + task.row.aborted,
        )
        for task in cluster.tasks
    }


def task_table(cluster: Cluster) -> pd.DataFrame:
    """Each task's place and level now, and its jobs so far."""
    responses_ms = responses_ns(cluster.tables, list(_PERCENTILES.values())) / MS
    rows = zip(cluster.tasks, responses_ms.tolist(), strict=False)  # the chains' come last
    return pd.DataFrame([_task_row(cluster, task, own_ms) for task, own_ms in rows])


def _task_row(cluster: Cluster, task: Task, responses_ms: list[float]) -> dict[str, Any]:
    """A job that is unfinished past its deadline is a miss already."""
    now_ns = cluster.clock.now_ns
    tally, unfinished = task.row, task.unfinished()
    overdue = [job for job in unfinished if job.deadline_ns <= now_ns]
    chains = [cluster.chains[chain] for chain in task.spec.chains]
    first_miss_ns = min([tally.first_miss_ns, *(job.deadline_ns for job in overdue)])
    return {
        "task": task.spec.name,
        "nodes": ", ".join(cluster.node_of(replica).spec.name for replica in task.replicas),
        "level": task.level + 1,
        "hard": task.spec.hard,
        "released": tally.released,
        "completed": tally.completed,
        "deadline_misses": tally.late + tally.aborted + len(overdue),
        "completed_late": tally.late,
        "aborted": tally.aborted,
        "cancelled": tally.cancelled,
        "pending_at_end": len(unfinished),
        "overdue_at_end": len(overdue),
        "first_miss_s": math.nan if first_miss_ns == NEVER else first_miss_ns / SECOND,
        "utility_lost_pct": _lost_pct([task], chains, now_ns),
        **{f"{name}_response_ms": ms for name, ms in zip(_PERCENTILES, responses_ms, strict=True)},
        "preemptions": tally.preemptions,
        "core_migrations": tally.core_migrations,
    }


def _lost_pct(tasks: Sequence[Task], chains: Sequence[Chain], now_ns: int) -> float:
    """The share of the best utility that was not earned."""
    earned_ns, best_ns = earned_and_best_ns(tasks, chains, now_ns)
    return 100 * (1 - earned_ns / best_ns) if best_ns else 0.0


def earned_and_best_ns(
    tasks: Sequence[Task], chains: Sequence[Chain], now_ns: int
) -> tuple[float, float]:
    """Return the utility that was earned, and the most that could be. An overdue job is lost."""
    overdue = (job.best for task in tasks for job in task.unfinished() if job.deadline_ns <= now_ns)
    pairs = [(task.row.utility_ns, task.row.best_utility_ns) for task in tasks]
    pairs += [utility_ns(chain, now_ns) for chain in chains]
    best_ns = math.fsum([*(best for _, best in pairs), *overdue])
    return math.fsum(earned for earned, _ in pairs), best_ns


def node_states(cluster: Cluster, samples: Sequence[Sample]) -> list[NodeState]:
    """The true state of each node now, with its misses in the last interval sampled."""
    miss_pct = np.zeros(len(cluster.nodes))
    if len(samples) > 1:
        [miss_pct] = node_columns(samples[-2:])["miss_pct"]
    return [
        NodeState(
            node=node.spec.name,
            state=_state(node),
            demand_pct=100 * truth(node).cpu if node.up else 0.0,
            memory_pct=100 * node.memory_load,
            miss_pct=missed,
            levels=" ".join(str(replica.task.level + 1) for replica in node.replicas),
        )
        for node, missed in zip(cluster.nodes, miss_pct.tolist(), strict=True)
    ]


def _state(node: Node) -> str:
    if not node.up:
        return "down"
    return "asleep" if node.asleep else "up"


def node_table(cluster: Cluster, over_time: pd.DataFrame, warmup_ns: int) -> pd.DataFrame:
    """Means over the samples after the warm-up, each weighted by its length."""
    nodes = len(cluster.nodes)
    ends_s = over_time["time_s"].to_numpy()[::nodes]
    spans_s = np.diff(ends_s, prepend=0) * (ends_s > warmup_ns / SECOND)
    means = {
        column: np.average(over_time[column].to_numpy().reshape(-1, nodes), 0, spans_s).round(4)
        for column in ("cpu_pct", "memory_pct", "miss_pct", "power_w")
    }
    return pd.DataFrame({"node": cluster.node_names, **means})


def trace_tables(cluster: Cluster) -> dict[str, pd.DataFrame]:
    """`jobs`, `slices` and `reads`, at the end of a run: unfinished jobs are entered as pending."""
    outcomes, slices = close_trace(cluster.tables, cluster.places, cluster.tasks)
    reads = table(RegisterRead, register_reads(cluster.tables, cluster.tasks, cluster.chains))
    return {"jobs": table(Outcome, outcomes), "slices": table(Slice, slices), "reads": reads}


def totals(
    file: ScenarioFile,
    cluster: Cluster,
    tasks: pd.DataFrame,
    chains: pd.DataFrame,
    alarms: pd.DataFrame,
    diagnoses: pd.DataFrame,
    actions: pd.DataFrame,
    energy_j: float,
) -> dict[str, Any]:
    """A run's totals after the warm-up, but for those that judge the detector.

    A graph's instance counts as one job, in place of those of its stages. Periodic stages have
    deadlines of their own, so their jobs count, and stale data are no miss. But only a whole chain
    can be a system failure.
    """
    specs = [task.spec for task in cluster.tasks]
    is_due = [not spec.is_triggered for spec in specs]
    is_due += [not chain.spec.is_periodic for chain in cluster.chains]
    can_fail = [spec.hard and not spec.chains for spec in specs]
    can_fail += [chain.spec.hard for chain in cluster.chains]
    counts = {
        column: np.concatenate([tasks[column].to_numpy(), chains[column].to_numpy()])
        for column in ("released", "completed", "deadline_misses", "first_miss_s")
    }
    if file.warmup_ns:
        alarms = alarms[alarms["time_s"] >= file.warmup_ns / SECOND]
        actions = actions[actions["time_s"] >= file.warmup_ns / SECOND]
    released, misses = (int(counts[key][is_due].sum()) for key in ("released", "deadline_misses"))
    has_failed = np.array(can_fail) & (counts["deadline_misses"] > 0)
    failures_s = counts["first_miss_s"][has_failed]
    diagnosed = diagnoses[diagnoses["alarm"].isin(alarms["alarm"])]
    right = (diagnosed["diagnosis"] == diagnosed["cause"]).mean()
    return {
        "released": released,
        "completed": int(counts["completed"][is_due].sum()),
        "deadline_misses": misses,
        "miss_pct": 100 * misses / released if released else 0.0,
        "utility_lost_pct": _lost_pct(cluster.tasks, cluster.chains, cluster.clock.now_ns),
        "hard_failures": int(counts["deadline_misses"][has_failed].sum()),
        "system_failure_s": float(failures_s.min()) if len(failures_s) else None,
        "energy_kj": energy_j / 1000,
        "alarms": len(alarms),
        "diagnosis_accuracy": float(right) if len(diagnosed) else None,
        "candidates": int(alarms["candidates"].sum()),
        "candidates_per_alarm": float(alarms["candidates"].mean()) if len(alarms) else None,
        "actions": len(actions),
        "failed_actions": int((actions["outcome"] == "failed").sum()),
        "preemptions": int(tasks["preemptions"].sum()),
        "core_migrations": int(tasks["core_migrations"].sum()),
    }
