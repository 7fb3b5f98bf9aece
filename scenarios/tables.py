"""Turns the objects of a run into its tables and totals."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from qosdx.characterization import window_table
from qosdx.formats.units import MS, SECOND
from qosdx.rms.actions import Action
from qosdx.rms.characterizer import Characterizer
from qosdx.rms.enactor import Enactment
from qosdx.rms.service import Case
from qosdx.rms.snapshot import FEATURES
from qosdx.scenarios.labels import Truth, truth
from qosdx.scenarios.schema import ScenarioFile
from qosdx.sim.clock import NEVER
from qosdx.sim.cluster import Cluster
from qosdx.sim.faults.fault import Injection
from qosdx.sim.processor import BEST, DEADLINE
from qosdx.sim.task import Task

Cases = Sequence[tuple[Case, Truth]]


def table(rows: Sequence[Sequence[Any]], **columns: Any) -> pd.DataFrame:
    """A table whose columns have these types even when it is empty."""
    return pd.DataFrame(list(rows), columns=list(columns)).astype(columns)


def task_table(cluster: Cluster) -> pd.DataFrame:
    return pd.DataFrame([_task_row(task, cluster.clock.now_ns) for task in cluster.tasks])


def _task_row(task: Task, now_ns: int) -> dict[str, Any]:
    tally, unfinished = task.tally, task.unfinished()
    overdue = [job for job in unfinished if job[DEADLINE] <= now_ns]
    first_miss_ns = min([tally.first_miss_ns, *(job[DEADLINE] for job in overdue)])
    return {
        "task": task.spec.name,
        "nodes": ", ".join(replica.node.spec.name for replica in task.replicas),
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
        "utility_lost_pct": _lost_pct([task], now_ns),
        **{f"p{rank}_response_ms": tally.response_ns(rank) / MS for rank in (50, 95, 99)},
        "worst_response_ms": tally.response_ns(100) / MS,
    }


def _lost_pct(tasks: Sequence[Task], now_ns: int) -> float:
    overdue = (job[BEST] for task in tasks for job in task.unfinished() if job[DEADLINE] <= now_ns)
    best = sum(task.tally.best_utility_ns for task in tasks) + sum(overdue)
    return 100 * (1 - sum(task.tally.utility_ns for task in tasks) / best) if best else 0.0


def node_states(cluster: Cluster, miss_pct: Sequence[float]) -> pd.DataFrame:
    rows = [
        (
            node.spec.name,
            "down" if not node.up else "asleep" if node.asleep else "up",
            *(100 * truth(node).cpu * node.up, 100 * node.memory_load, missed),
            " ".join(str(replica.task.level + 1) for replica in node.replicas),
        )
        for node, missed in zip(cluster.nodes, miss_pct, strict=True)
    ]
    return table(
        rows, node=str, state=str, demand_pct=float, memory_pct=float, miss_pct=float, levels=str
    )


def node_table(cluster: Cluster, over_time: pd.DataFrame, warmup_ns: int) -> pd.DataFrame:
    """Means over the samples after the warm-up, each weighted by its length."""
    span_s = over_time.groupby("node")["time_s"].diff().fillna(over_time["time_s"])
    span_s = span_s.where(over_time["time_s"] > warmup_ns / SECOND, 0.0)
    columns = ["cpu_pct", "memory_pct", "miss_pct", "power_w"]
    sums = over_time[columns].mul(span_s, axis=0).groupby(over_time["node"], sort=False).sum()
    return (sums / (span_s.sum() / len(cluster.nodes))).round(4).reset_index()


def describe(cluster: Cluster, action: Action) -> str:
    words = [action.kind]
    words += [cluster.tasks[action.task].spec.name] * (action.task >= 0)
    if action.kind == "sleep":
        words.append(cluster.nodes[action.source].spec.name)
    elif action.source >= 0:
        words += ["from", cluster.nodes[action.source].spec.name]
    words += ["to", cluster.nodes[action.target].spec.name] * (action.target >= 0)
    words += ["to level", str(action.level + 1)] * (action.level >= 0)
    return " ".join(words)


def alarm_table(
    cluster: Cluster, cases: Cases, injections: Sequence[Injection], start: int
) -> pd.DataFrame:
    numbers = {injection: number for number, injection in enumerate(injections)}
    rows = [
        (
            *(number, case.alarm.time_ns / SECOND, cluster.nodes[case.alarm.node].spec.name),
            *(case.alarm.kind, case.snapshot.node_cpu_pct, case.snapshot.node_memory_pct),
            suspect := "" if case.suspect is None else cluster.tasks[case.suspect].spec.name,
            case.snapshot.sign(suspect),
            *(true.cause, numbers[true.injection] if true.injection else None),
            100 * max(true.cpu, true.memory),
            *(case.finding or ("", math.nan, "")),
            *(case.candidates, case.widened),
            "; ".join(describe(cluster, enactment.action) for enactment in case.enactments),
        )
        for number, (case, true) in enumerate(cases[start:], start)
    ]
    return table(
        rows,
        **{"alarm": int, "time_s": float, "node": str, "kind": str},
        **{"seen_cpu_pct": float, "seen_memory_pct": float, "suspect": str, "sign": str},
        **{"cause": str, "incident": float, "true_load_pct": float},
        **{"diagnosis": str, "confidence": float, "reason": str},
        **{"candidates": int, "widened": bool, "actions": str},
    )


def action_table(cluster: Cluster, cases: Cases, admissions: Sequence[Enactment]) -> pd.DataFrame:
    def name(among: Sequence[Any], index: int) -> str:
        return among[index].spec.name if index >= 0 else ""

    caused = [(each, number) for number, (case, _) in enumerate(cases) for each in case.enactments]
    rows = [
        (
            *(each.start_ns / SECOND, None if each.end_ns is None else each.end_ns / SECOND),
            *(each.action.kind, name(cluster.tasks, each.action.task)),
            *(name(cluster.nodes, each.action.source), name(cluster.nodes, each.action.target)),
            *(each.action.level + 1 or None, each.outcome, alarm),
        )
        for each, alarm in [*caused, *((each, None) for each in admissions)]
    ]
    return table(
        sorted(rows, key=lambda row: row[0]),
        **{"time_s": float, "end_s": float, "action": str, "task": str},
        **{"source": str, "target": str, "level": float, "outcome": str, "alarm": float},
    )


def snapshot_table(cluster: Cluster, cases: Cases, file: ScenarioFile, run: str) -> pd.DataFrame:
    rows = [
        (
            *(*case.snapshot, true.cause, run, case.alarm.time_ns / SECOND),
            *(cluster.nodes[case.alarm.node].spec.name, case.alarm.kind),
            (case.alarm.time_ns - true.injection.start_ns) / SECOND if true.injection else None,
            *(" ".join(true.others), 100 * file.monitors.noise),
        )
        for case, true in cases
    ]
    return table(
        rows,
        **dict.fromkeys(FEATURES, float),
        **{"cause": str, "episode": str, "meta_time_s": float, "meta_node": str, "meta_alarm": str},
        **{"meta_fault_age_s": float, "meta_other_faults": str, "meta_noise_pct": float},
    )


def characterization_tables(characterizer: Characterizer) -> dict[str, pd.DataFrame]:
    windows = window_table(characterizer.windows).drop(columns="start")
    windows.insert(1, "start_s", windows["window"] * characterizer.window_ns / SECOND)
    rows = [
        (window.index, *row)
        for window in characterizer.windows
        for row in window.characterization.servers[["class", "mean", "std"]].itertuples()
    ]
    classes = table(
        rows, window=int, node=str, **{"class": str}, mean_cpu_pct=float, std_cpu_pct=float
    )
    return {"windows": windows, "node_classes": classes}


def trace_tables(cluster: Cluster) -> dict[str, pd.DataFrame]:
    nodes = [*cluster.nodes, cluster.lobby]
    for node in nodes:
        for replica in node.replicas:
            for job in replica.unfinished():
                node.processor.record(job, cluster.clock.now_ns, "pending")
    traces = [node.processor.trace for node in nodes if node.processor.trace]
    outcomes = [outcome for trace in traces for outcome in trace.outcomes]
    outcomes.sort(key=lambda outcome: (outcome.release_ns, outcome))
    slices = [ran for trace in traces for ran in trace.slices]
    which = {"node": str, "task": str, "release_ns": "int64"}
    return {
        "jobs": table(outcomes, **which, deadline_ns="int64", end_ns="int64", outcome=str),
        "slices": table(slices, **which, start_ns="int64", end_ns="int64"),
    }


def totals(
    file: ScenarioFile,
    cluster: Cluster,
    tasks: pd.DataFrame,
    alarms: pd.DataFrame,
    actions: pd.DataFrame,
    energy_j: float,
) -> dict[str, Any]:
    alarms, actions = (t[t["time_s"] >= file.warmup_ns / SECOND] for t in (alarms, actions))
    released, misses = int(tasks["released"].sum()), int(tasks["deadline_misses"].sum())
    failed = tasks[tasks["hard"] & (tasks["deadline_misses"] > 0)]
    diagnosed = alarms[alarms["diagnosis"] != ""]
    right = (diagnosed["diagnosis"] == diagnosed["cause"]).mean()
    return {
        "released": released,
        "completed": int(tasks["completed"].sum()),
        "deadline_misses": misses,
        "miss_pct": 100 * misses / released if released else 0.0,
        "utility_lost_pct": _lost_pct(cluster.tasks, cluster.clock.now_ns),
        "hard_failures": int(failed["deadline_misses"].sum()),
        "system_failure_s": float(failed["first_miss_s"].min()) if len(failed) else None,
        "energy_kj": energy_j / 1000,
        "alarms": len(alarms),
        "diagnosis_accuracy": float(right) if len(diagnosed) else None,
        "candidates": int(alarms["candidates"].sum()),
        "candidates_per_alarm": float(alarms["candidates"].mean()) if len(alarms) else None,
        "actions": len(actions),
        "failed_actions": int((actions["outcome"] == "failed").sum()),
    }
