"""Turns a run's traced window into Chrome's trace event format, which ui.perfetto.dev opens.

Each node is a process, and each task is a thread of it. Faults, alarms and actions have a process
of their own. Arrows lead from each job of a chain to those that it releases, or that read its
value. A *slice* is a stretch of time in which one job held a core.

In this format, times are in microseconds, and `ph` gives an event's type. "M" names a process or a
thread, "X" is a slice, and "i" is an instant. "s" and "f" are the ends of an arrow, and "b" and "e"
are the ends of a span that may overlap others.
"""

import math
from collections.abc import Iterator
from itertools import count, product
from typing import Any

from qosdx.core.units import SECOND
from qosdx.scenarios import Result

Event = dict[str, Any]
_CONTROL = 1  # This is the number of the process and thread with the faults, alarms and actions.


def chrome_trace(result: Result, start_ns: int, end_ns: int) -> dict[str, Any]:
    """Return the trace as a JSON document, for the window that the run has traced."""
    events = [*_jobs(result), *_control(result, start_ns / SECOND, end_ns / SECOND)]
    return {"traceEvents": events, "displayTimeUnit": "ms"}


def _name(what: str, pid: int, tid: int, name: str) -> Event:
    """Return the event that names a "process" or a "thread"."""
    return {"ph": "M", "name": f"{what}_name", "pid": pid, "tid": tid, "args": {"name": name}}


def _jobs(result: Result) -> Iterator[Event]:
    """Yield the events of the traced jobs: names, slices, missed deadlines and arrows."""
    rows = list(dict.fromkeys(zip(result.jobs["node"], result.jobs["task"], strict=True)))
    nodes = dict.fromkeys(node for node, _ in rows)
    pids = {node: pid for pid, node in enumerate(nodes, _CONTROL + 1)}
    # Perfetto takes thread numbers to be unique across processes, so they follow the processes'.
    where = {}
    for tid, (node, task) in enumerate(rows, len(pids) + 2):
        where[node, task] = {"pid": pids[node], "tid": tid}
    for node, pid in pids.items():
        yield _name("process", pid, pid, node)
    for (_, task), ids in where.items():
        yield _name("thread", ids["pid"], ids["tid"], task)
    for ran in result.slices.itertuples():
        span = {"ts": ran.start_ns / 1000, "dur": (ran.end_ns - ran.start_ns) / 1000}
        args = {"release_ms": ran.release_ns / 1e6, "core": getattr(ran, "core", 1)}
        yield {"ph": "X", "name": ran.task, **span, **where[ran.node, ran.task], "args": args}
    for job in result.jobs[result.jobs["outcome"].isin(["late", "aborted"])].itertuples():
        mark = {"ph": "i", "s": "t", "name": f"miss ({job.outcome})", "ts": job.deadline_ns / 1000}
        yield {**mark, **where[job.node, job.task]}
    if len(result.chains):
        yield from _flows(result, where)


def _flows(result: Result, where: dict[tuple[str, str], dict[str, int]]) -> Iterator[Event]:
    """Yield arrows from a job's last slice to the first of each job that takes its output."""
    job = ["node", "task", "release_ns"]
    ran = result.slices.groupby(job)["start_ns"].agg(first_ns="min", last_ns="max").reset_index()
    # This holds the jobs by task and instance. An instance has a job on each replica of the task.
    jobs: dict[str, dict[int, list[Any]]] = {}
    for each in result.jobs.merge(ran, on=job).itertuples():
        jobs.setdefault(each.task, {}).setdefault(each.instance, []).append(each)
    numbers = count(1)
    for (sender, sent, receiver, received), chain in _handovers(result, jobs).items():
        senders = jobs.get(sender, {}).get(sent, ())
        receivers = jobs.get(receiver, {}).get(received, ())
        for one, other in product(senders, receivers):
            flow = {"cat": "chain", "name": f"{chain} {sent}", "id": next(numbers)}
            yield {"ph": "s", "ts": one.last_ns / 1000, **flow, **where[one.node, sender]}
            end = {"ph": "f", "bp": "e", "ts": other.first_ns / 1000}
            yield {**end, **flow, **where[other.node, receiver]}


def _handovers(
    result: Result, jobs: dict[str, dict[int, Any]]
) -> dict[tuple[str, int, str, int], str]:
    """Find each handover of data from a job of one stage to a job of the next.

    Returns:
        The name of the handover's chain, by (sender, its instance, receiver, its instance).
    """
    found = {}
    graphs = result.chains.loc[result.chains["communication"] == "trigger", "chain"]
    for edge in result.edges[result.edges["chain"].isin(graphs)].itertuples():
        for number in jobs.get(edge.receiver, ()):
            found[edge.sender, number, edge.receiver, number] = edge.chain
    reads = result.reads.merge(
        result.edges, left_on=["chain", "task"], right_on=["chain", "receiver"]
    )
    for read in reads.itertuples():
        found.setdefault((read.sender, read.written_by, read.task, read.instance), read.chain)
    return found


def _control(result: Result, start_s: float, end_s: float) -> Iterator[Event]:
    """Yield the events of the faults, actions and alarms within the window."""
    ids = {"pid": _CONTROL, "tid": _CONTROL}
    yield _name("process", _CONTROL, _CONTROL, "faults and manager")
    yield _name("thread", _CONTROL, _CONTROL, "alarms")
    spans = []
    for fault in result.incidents.itertuples():
        spans.append(("fault", f"{fault.cause} {fault.target}", fault.start_s, fault.end_s))
    for action in result.actions.itertuples():
        spans.append(("action", f"{action.action} {action.task}", action.time_s, action.end_s))
    # Spans may overlap each other, so they are written as asynchronous events.
    for number, (category, name, begin_s, until_s) in enumerate(spans):
        until_s = end_s if math.isnan(until_s) else until_s
        if begin_s < end_s and until_s >= start_s:
            span = {"cat": category, "name": name.strip(), "id": number, **ids}
            yield {"ph": "b", "ts": 1e6 * max(begin_s, start_s), **span}
            yield {"ph": "e", "ts": 1e6 * min(until_s, end_s), **span}
    for alarm in result.alarms[result.alarms["time_s"].between(start_s, end_s)].itertuples():
        args = {"diagnosis": alarm.diagnosis, "reason": alarm.reason, "true cause": alarm.cause}
        name = f"{alarm.kind} {alarm.node}"
        yield {"ph": "i", "s": "t", "name": name, "ts": 1e6 * alarm.time_s, **ids, "args": args}
