"""A run's traced window in Chrome's trace event format, which ui.perfetto.dev opens.

Each node is a process and each task a thread of it. Faults, alarms and actions have their own.
Arrows lead from each job of a chain to those that it releases, or that read its value.
"""

import math
from collections.abc import Iterator
from itertools import count, product
from typing import Any

from qosdx.core.units import SECOND
from qosdx.scenarios import Result

Event = dict[str, Any]
_CONTROL = 1  # process


def chrome_trace(result: Result, start_ns: int, end_ns: int) -> dict[str, Any]:
    events = [*_jobs(result), *_control(result, start_ns / SECOND, end_ns / SECOND)]
    return {"traceEvents": events, "displayTimeUnit": "ms"}


def _name(what: str, pid: int, tid: int, name: str) -> Event:
    return {"ph": "M", "name": f"{what}_name", "pid": pid, "tid": tid, "args": {"name": name}}


def _jobs(result: Result) -> Iterator[Event]:
    rows = list(dict.fromkeys(zip(result.jobs["node"], result.jobs["task"], strict=True)))
    pids = {node: pid for pid, node in enumerate(dict(rows), _CONTROL + 1)}
    # Perfetto takes thread numbers to be unique across processes.
    where = {row: {"pid": pids[row[0]], "tid": tid} for tid, row in enumerate(rows, len(pids) + 2)}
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
    jobs: dict[str, dict[int, list[Any]]] = {}  # by task and instance
    for each in result.jobs.merge(ran, on=job).itertuples():
        jobs.setdefault(each.task, {}).setdefault(each.instance, []).append(each)
    numbers = count(1)
    for (sender, sent, receiver, received), chain in _handovers(result, jobs).items():
        senders, receivers = (
            jobs.get(sender, {}).get(sent, ()),
            jobs.get(receiver, {}).get(received, ()),
        )
        for one, other in product(senders, receivers):
            flow = {"cat": "chain", "name": f"{chain} {sent}", "id": next(numbers)}
            yield {"ph": "s", "ts": one.last_ns / 1000, **flow, **where[one.node, sender]}
            end = {"ph": "f", "bp": "e", "ts": other.first_ns / 1000}
            yield {**end, **flow, **where[other.node, receiver]}


def _handovers(
    result: Result, jobs: dict[str, dict[int, Any]]
) -> dict[tuple[str, int, str, int], str]:
    """Return a chain's name for each sender and its job's number, with a receiver and its job's."""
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
    ids = {"pid": _CONTROL, "tid": _CONTROL}
    yield _name("process", _CONTROL, _CONTROL, "faults and manager")
    yield _name("thread", _CONTROL, _CONTROL, "alarms")
    spans = [
        ("fault", f"{f.cause} {f.target}", f.start_s, f.end_s)
        for f in result.incidents.itertuples()
    ]
    spans += [
        ("action", f"{a.action} {a.task}", a.time_s, a.end_s) for a in result.actions.itertuples()
    ]
    for number, (category, name, begin_s, until_s) in enumerate(spans):
        until_s = end_s if math.isnan(until_s) else until_s
        if begin_s < end_s and until_s >= start_s:  # these overlap, so they are asynchronous events
            span = {"cat": category, "name": name.strip(), "id": number, **ids}
            yield {"ph": "b", "ts": 1e6 * max(begin_s, start_s), **span}
            yield {"ph": "e", "ts": 1e6 * min(until_s, end_s), **span}
    for alarm in result.alarms[result.alarms["time_s"].between(start_s, end_s)].itertuples():
        args = {"diagnosis": alarm.diagnosis, "reason": alarm.reason, "true cause": alarm.cause}
        name = f"{alarm.kind} {alarm.node}"
        yield {"ph": "i", "s": "t", "name": name, "ts": 1e6 * alarm.time_s, **ids, "args": args}
