"""Refuses a scenario so large that it is probably a mistake, such as a wrong unit.

The size of a run is *projected*, which means estimated from the scenario's keys before anything is
simulated, and compared with the scenario's `[limits]` table. Only the backlog of unfinished work is
checked during the run.
"""

import math
from collections.abc import Iterator

from qosdx.core.errors import InputError
from qosdx.scenarios.files.chain_tables import ChainTable
from qosdx.scenarios.files.schema import ScenarioFile, TaskTable, names
from qosdx.sim.cost_noise import cost_noise_tick_ns
from qosdx.sim.faults.course import Course


def projected_jobs(file: ScenarioFile, span_ns: int) -> float:
    """Return an estimate of the number of jobs that are released in a time of `span_ns`.

    Each task counts with its shortest period, and with the replicas that it starts with. Replicas
    that a manager adds are left out.
    """
    jobs = sum(_copies(task) * task.replicas * _jobs(task, span_ns) for task in file.tasks)
    for chain, stages in _chains(file):
        if not chain.is_periodic:
            # A stage that its inputs release has no period, and as many jobs as the chain's source.
            later = [stages[name] for name in stages.keys() - chain.sources]
            jobs += _instances(stages, span_ns) * sum(stage.replicas for stage in later)
    if file.taskset:
        jobs += file.taskset.tasks * _mean_rate(*file.taskset.periods_ns) * span_ns
    return jobs


def _copies(task: TaskTable) -> int:
    """Return the number of equal tasks that a table stands for."""
    return task.count or 1


def _mean_rate(shortest_ns: int, longest_ns: int) -> float:
    """Return the mean of 1 / period, for periods that are log-uniform in this range."""
    if shortest_ns == longest_ns:
        return 1 / shortest_ns
    return (1 / shortest_ns - 1 / longest_ns) / math.log(longest_ns / shortest_ns)


def _chains(file: ScenarioFile) -> Iterator[tuple[ChainTable, dict[str, TaskTable]]]:
    """Yield each chain with its stages by name, unless it names a task that does not exist."""
    if file.chains:
        tables = {name: task for task in file.tasks for name in names(task.name, task.count)}
        for chain in file.chains:
            stages = chain.tasks
            if tables.keys() >= set(stages):
                yield chain, {name: tables[name] for name in stages}


def _instances(stages: dict[str, TaskTable], span_ns: int) -> float:
    """Return how many passes through a triggered chain begin in a time of `span_ns`.

    The stages are in topological order, so the first is a source, and each of its jobs begins one.
    """
    source = next(iter(stages.values()))
    return _jobs(source, span_ns)


def _messages(file: ScenarioFile) -> list[tuple[int, float]]:
    """Return for each edge of the chains how many messages cross it at a time, and how often.

    Each replica of the sender sends to each replica of the receiver. An edge that several chains
    share counts once.
    """
    edges = {}
    for chain, stages in _chains(file):
        for sender, receiver in chain.pairs:
            times = _instances(stages, file.duration_ns)
            if chain.is_periodic:
                times = _jobs(stages[sender], file.duration_ns)
            at_a_time = stages[sender].replicas * stages[receiver].replicas
            edges[sender, receiver] = at_a_time, times
    return list(edges.values())


def _jobs(task: TaskTable, span_ns: int) -> float:
    """Return how many jobs one replica of a task releases in `span_ns`, at its shortest period.

    A sporadic task counts with all of its releases, and a task without a period with none.
    """
    if task.releases_ns is not None:
        return len(task.releases_ns)
    periods = [level.period_ns or task.period_ns for level in task.levels] or [task.period_ns]
    return span_ns / min((period for period in periods if period), default=math.inf)


def projected_events(file: ScenarioFile) -> float:
    """Return an estimate of the number of a run's events other than jobs and messages.

    These are the monitor periods, the random faults, the steps of a fault's wobble, and the changes
    of input and of the nodes' cost noise.
    """
    # Each gap is the time between two events of one kind, or None if there are no such events.
    gaps = [file.monitors.period_ns, file.faults.every_ns]
    _, most_wobble = file.faults.wobble
    if most_wobble or any(each.wobble for each in file.faults.script):
        shortest_period_ns, _ = file.faults.wobble_period_ns
        fastest = Course(ramp_ns=0, wobble=1.0, wobble_period_ns=shortest_period_ns)
        gaps.append(fastest.step_ns(0))
    for workload in file.workloads:
        gaps += [workload.tick_ns, workload.burst_every_ns, workload.step_ns]
    noisy = (table for table in file.node_tables if table.cost_noise)
    gaps += {cost_noise_tick_ns(table.cost_noise_time_ns) for table in noisy}
    return sum(file.duration_ns / gap for gap in gaps if gap)


def projected_readings(file: ScenarioFile) -> int:
    """Return the most monitor readings that a run can have.

    Each monitor period has one for each node, and one for each replica that a task may have.
    """
    periods = math.ceil(file.duration_ns / file.monitors.period_ns)
    return periods * (count_nodes(file) + count_tasks(file) * file.most_replicas)


def count_nodes(file: ScenarioFile) -> int:
    """Return the number of nodes, with `[cluster]` and each `count` written out."""
    return sum(table.count or 1 for table in file.node_tables)


def count_tasks(file: ScenarioFile) -> int:
    """Return the number of tasks, with `[taskset]` and each `count` written out."""
    drawn = file.taskset.tasks if file.taskset else 0
    return drawn + sum(_copies(task) for task in file.tasks)


def check_limits(file: ScenarioFile, source: str) -> None:
    """Check the projected size of one run against the scenario's `[limits]`.

    Args:
        file: The scenario's keys.
        source: What the error message calls the scenario.

    Raises:
        InputError: For the first limit that the run would exceed.
    """
    nodes, node_tables = count_nodes(file), file.node_tables
    check_limit(file, source, "nodes", nodes)
    check_limit(file, source, "cores", max(table.cores for table in node_tables))
    total_cores = sum(table.cores * (table.count or 1) for table in node_tables)
    check_limit(file, source, "total_cores", total_cores)
    # The tasks are counted first, because the checks below build a list of all their names.
    check_limit(file, source, "tasks", count_tasks(file))
    extra_replicas = sum(_copies(task) * (min(task.replicas, nodes) - 1) for task in file.tasks)
    check_limit(file, source, "replicas", count_tasks(file) + extra_replicas)
    check_limit(file, source, "jobs", projected_jobs(file, file.duration_ns))
    messages = _messages(file)
    # Each pair of a sending and a receiving replica needs at most one link.
    routes = sum(at_a_time for at_a_time, _ in messages)
    check_limit(file, source, "links", min(math.comb(nodes, 2), routes))
    check_limit(file, source, "messages", sum(at_a_time * times for at_a_time, times in messages))
    check_limit(file, source, "events", projected_events(file))
    check_limit(file, source, "readings", projected_readings(file))


def check_limit(file: ScenarioFile, source: str, key: str, size: float) -> None:
    """Check a size against one of the scenario's `[limits]`.

    Args:
        file: The scenario's keys.
        source: What the error message blames, such as the scenario's name or a flag.
        key: The name of the limit, such as "jobs".
        size: The projected number of those things.

    Raises:
        InputError: If the size exceeds the limit. The message has the setting that lifts it.
    """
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
        amount = f"{round(size):,} {key.replace('_', ' ')}"
        hint = hints.get(key, "Check the count")
        enough = int(size) * 11 // 10 + 1  # The suggested limit has a tenth to spare.
        raise InputError(
            f"{source}: this comes to about {amount}, and the limit is {limit:,}. "
            f"{hint}, or lift the limit with --set limits.{key}={enough}"
        )


def check_backlog(scenario_name: str, file: ScenarioFile, unfinished: int, what: str) -> None:
    """Check the unfinished work of a run against `limits.backlog`.

    This limit is checked while the run goes on, because a manager may yet end an overload.

    Args:
        scenario_name: What the error message calls the scenario.
        file: The scenario's keys.
        unfinished: The number of unfinished things.
        what: What those things are, in the plural, such as "jobs".

    Raises:
        InputError: If the number exceeds the limit.
    """
    if unfinished > file.limits.backlog:
        raise InputError(
            f"{scenario_name}: {unfinished:,} {what} are unfinished, and the limit is "
            f"{file.limits.backlog:,}. Work arrives faster than it is done: find the overloaded "
            'node or link with `qosdx check`, set on_miss = "abort", shorten the run, or lift the '
            f"limit with --set limits.backlog={4 * unfinished}"
        )
