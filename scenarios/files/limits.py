"""Refuses at once a scenario so large that it is probably a mistake, such as a wrong unit."""

import math
from collections.abc import Iterator

from qosdx.core.errors import InputError
from qosdx.scenarios.files.chain_tables import ChainTable
from qosdx.scenarios.files.schema import ScenarioFile, TaskTable, names
from qosdx.sim.cost_noise import cost_noise_tick_ns
from qosdx.sim.faults.course import Course


def projected_jobs(file: ScenarioFile, span_ns: int) -> float:
    """About how many jobs are released in `span_ns`, at most, without further replicas."""
    jobs = sum((task.count or 1) * task.replicas * _jobs(task, span_ns) for task in file.tasks)
    for chain, stages in _chains(file):
        if not chain.is_periodic:  # A later stage has as many jobs as a source.
            later = [stages[name] for name in stages.keys() - chain.sources]
            jobs += _instances(stages, span_ns) * sum(stage.replicas for stage in later)
    if file.taskset:
        low, high = file.taskset.periods_ns
        # The mean of 1 / period, for log-uniform periods:
        rate = 1 / low if low == high else (1 / low - 1 / high) / math.log(high / low)
        jobs += file.taskset.tasks * rate * span_ns
    return jobs


def _chains(file: ScenarioFile) -> Iterator[tuple[ChainTable, dict[str, TaskTable]]]:
    """Yield each chain with its stages by name, unless it names a task that does not exist."""
    if file.chains:
        tables = {name: task for task in file.tasks for name in names(task.name, task.count)}
        for chain in file.chains:
            if tables.keys() >= set(stages := chain.tasks):
                yield chain, {name: tables[name] for name in stages}


def _instances(stages: dict[str, TaskTable], span_ns: int) -> float:
    """Return how many instances a graph releases. Its first stage is always a source."""
    return _jobs(next(iter(stages.values())), span_ns)


def _messages(file: ScenarioFile) -> list[tuple[int, float]]:
    """Return for each edge how many messages cross it at a time, and how often they do."""
    edges = {}
    for chain, stages in _chains(file):
        for sender, receiver in chain.pairs:
            times = _instances(stages, file.duration_ns)
            if chain.is_periodic:
                times = _jobs(stages[sender], file.duration_ns)
            edges[sender, receiver] = stages[sender].replicas * stages[receiver].replicas, times
    return list(edges.values())


def _jobs(task: TaskTable, span_ns: int) -> float:
    """Of one replica, at its level with the shortest period."""
    if task.releases_ns is not None:
        return len(task.releases_ns)
    periods = [level.period_ns or task.period_ns for level in task.levels] or [task.period_ns]
    return span_ns / min((period for period in periods if period), default=math.inf)


def projected_events(file: ScenarioFile) -> float:
    """Of the control plane: readings, faults, and changes of input."""
    gaps = [file.monitors.period_ns, file.faults.every_ns]
    if file.faults.wobble[1] or any(each.wobble for each in file.faults.script):
        gaps.append(Course(0, 1.0, file.faults.wobble_period_ns[0]).step_ns(0))
    for workload in file.workloads:
        gaps += [workload.tick_ns, workload.burst_every_ns, workload.step_ns]
    noisy = (table for table in file.node_tables if table.cost_noise)
    gaps += {cost_noise_tick_ns(table.cost_noise_time_ns) for table in noisy}
    return sum(file.duration_ns / gap for gap in gaps if gap)


def projected_readings(file: ScenarioFile) -> int:
    """One a period for each node, and for each replica that a task may have."""
    periods = math.ceil(file.duration_ns / file.monitors.period_ns)
    return periods * (count_nodes(file) + count_tasks(file) * file.most_replicas)


def count_nodes(file: ScenarioFile) -> int:
    return sum(table.count or 1 for table in file.node_tables)


def count_tasks(file: ScenarioFile) -> int:
    drawn = file.taskset.tasks if file.taskset else 0
    return drawn + sum(task.count or 1 for task in file.tasks)


def check_limits(file: ScenarioFile, source: str) -> None:
    """Raises InputError if one run would be past any of the scenario's `[limits]`."""
    nodes, node_tables = count_nodes(file), file.node_tables
    check_limit(file, source, "nodes", nodes)
    check_limit(file, source, "cores", max(table.cores for table in node_tables))
    check_limit(file, source, "total_cores", sum(t.cores * (t.count or 1) for t in node_tables))
    check_limit(file, source, "tasks", count_tasks(file))  # The checks below list them all.
    further = sum((task.count or 1) * (min(task.replicas, nodes) - 1) for task in file.tasks)
    check_limit(file, source, "replicas", count_tasks(file) + further)
    check_limit(file, source, "jobs", projected_jobs(file, file.duration_ns))
    messages = _messages(file)
    routes = sum(at_a_time for at_a_time, _ in messages)
    check_limit(file, source, "links", min(math.comb(nodes, 2), routes))
    check_limit(file, source, "messages", sum(at_a_time * times for at_a_time, times in messages))
    check_limit(file, source, "events", projected_events(file))
    check_limit(file, source, "readings", projected_readings(file))


def check_limit(file: ScenarioFile, source: str, key: str, size: float) -> None:
    """Raises InputError, with the setting that lifts the limit `key`, if `size` is past it."""
    limit = getattr(file.limits, key)
    hints = {
        "jobs": "Check the units of duration and the periods",
        "links": "Check the replicas of the stages",
        "messages": "Check duration, the periods and the replicas of the stages",
        "events": "Check duration, monitors.period, faults.every and the workload's times",
        "traced_jobs": "Trace a shorter window",
        "readings": "Check duration, monitors.period and each max_replicas",
        "saved_readings": "Shorten the run",
        "cells": "Vary fewer keys or values",
        "runs": "Ask for fewer",
    }
    if size > limit:
        raise InputError(
            f"{source}: this comes to about {round(size):,} {key.replace('_', ' ')}, and the "
            f"limit is {limit:,}. {hints.get(key, 'Check the count')}, or lift the limit with "
            f"--set limits.{key}={int(size) * 11 // 10 + 1}"
        )


def check_backlog(scenario_name: str, file: ScenarioFile, unfinished: int, what: str) -> None:
    """Raises InputError if a run holds more unfinished work than `limits.backlog` allows.

    This limit is checked while the run goes on, because a manager may yet end an overload.
    """
    if unfinished > file.limits.backlog:
        raise InputError(
            f"{scenario_name}: {unfinished:,} {what} are unfinished, and the limit is "
            f"{file.limits.backlog:,}. Work arrives faster than it is done: find the overloaded "
            'node or link with `qosdx check`, set on_miss = "abort", shorten the run, or lift the '
            f"limit with --set limits.backlog={4 * unfinished}"
        )
