"""The tables of a run's tasks, nodes and traced jobs, and the run's totals.

A job on time earns *utility*: its task's weight times its level's utility times its period. The
*best* utility is what it would have earned at the top level. A job is *overdue* if it is unfinished
and past its deadline, and it then counts as a miss already.
"""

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
    """Where a task is now, and at which level.

    Attributes:
        nodes: The nodes of its replicas. A task that waits for admission or has left has none.
        level: Its present level, counted from 1.
        levels: The number of its levels.
        misses: The deadline misses among its jobs that have ended.
    """

    nodes: tuple[str, ...]
    level: int
    levels: int
    misses: int


class State(NamedTuple):
    """What `Simulation.state` returns.

    Attributes:
        nodes: A named tuple for each node, with the columns of `Simulation.nodes` as its fields.
        tasks: Each task's `nodes`, `level`, `levels` and `misses`, by the task's name.
    """

    nodes: list[NodeState]
    tasks: dict[str, Place]


def placement(cluster: Cluster) -> dict[str, Place]:
    """Return each task's place and level now, by the task's name."""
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
    """Return a row for each task, with its place and level now and its jobs since the warm-up."""
    responses_ms = responses_ns(cluster.tables, list(_PERCENTILES.values())) / MS
    # The chains' latencies follow the tasks' response times, and `zip` drops them.
    rows = zip(cluster.tasks, responses_ms.tolist(), strict=False)
    return pd.DataFrame([_task_row(cluster, task, own_ms) for task, own_ms in rows])


def _task_row(cluster: Cluster, task: Task, responses_ms: list[float]) -> dict[str, Any]:
    """Return a task's row, given its response times at the `_PERCENTILES`."""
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
    """Return the percentage of the best utility that these tasks and chains did not earn."""
    earned_ns, best_ns = earned_and_best_ns(tasks, chains, now_ns)
    return 100 * (1 - earned_ns / best_ns) if best_ns else 0.0


def earned_and_best_ns(
    tasks: Sequence[Task], chains: Sequence[Chain], now_ns: int
) -> tuple[float, float]:
    """Return the utility that these tasks and chains have earned, and the best that they could.

    An overdue job adds to the best utility only.
    """
    overdue = (job.best for task in tasks for job in task.unfinished() if job.deadline_ns <= now_ns)
    pairs = [(task.row.utility_ns, task.row.best_utility_ns) for task in tasks]
    pairs += [utility_ns(chain, now_ns) for chain in chains]
    best_ns = math.fsum([*(best for _, best in pairs), *overdue])
    return math.fsum(earned for earned, _ in pairs), best_ns


def node_states(cluster: Cluster, samples: Sequence[Sample]) -> list[NodeState]:
    """Return the true state of each node now, with its misses in the last sampled interval."""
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
    """Return each node's mean CPU, memory, misses and power after the warm-up.

    Args:
        cluster: The cluster, which gives the nodes' names.
        over_time: The table `nodes_over_time`. Each interval is weighted by its length.
        warmup_ns: The intervals that end by this time are left out.
    """
    nodes = len(cluster.nodes)
    ends_s = over_time["time_s"].to_numpy()[::nodes]
    spans_s = np.diff(ends_s, prepend=0) * (ends_s > warmup_ns / SECOND)
    means = {}
    for column in ("cpu_pct", "memory_pct", "miss_pct", "power_w"):
        by_interval = over_time[column].to_numpy().reshape(-1, nodes)
        means[column] = np.average(by_interval, axis=0, weights=spans_s).round(4)
    return pd.DataFrame({"node": cluster.node_names, **means})


def trace_tables(cluster: Cluster) -> dict[str, pd.DataFrame]:
    """Return the tables `jobs`, `slices` and `reads` of the traced window, by those names.

    Call this only when the run goes no further, because it enters the unfinished jobs as pending.
    """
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
    """Return a run's totals after the warm-up, except `false_alarms` and `lead_time_s`.

    An instance of a triggered chain counts as one job, in place of its stages' jobs. The stages of
    a periodic chain have deadlines of their own, so their jobs count, and stale data are no miss.
    In both kinds of chain, only the whole chain can be a system failure, and never one stage.

    Args:
        file: The scenario, which gives the warm-up.
        cluster: The cluster at the end of the run.
        tasks: The table `Result.tasks`.
        chains: The table `Result.chains`.
        alarms: The table `Result.alarms`.
        diagnoses: The table `Result.diagnoses`.
        actions: The table `Result.actions`.
        energy_j: The energy that all nodes used after the warm-up.
    """
    specs = [task.spec for task in cluster.tasks]
    # The two masks and the counts have an entry for each task, and then one for each chain.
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
    released = int(counts["released"][is_due].sum())
    misses = int(counts["deadline_misses"][is_due].sum())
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
