"""A run's feed of events, which `Simulation.events` returns and the live view shows.

Each event is an entry of the run's log, translated for users: it has names in place of indexes,
seconds in place of nanoseconds, and the same columns as the tables of a `Result`.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from qosdx.core.units import SECOND
from qosdx.scenarios.results.chain_tables import interval_columns, stage_names
from qosdx.scenarios.results.manager_tables import action_record, alarm_record, incident_numbers
from qosdx.scenarios.results.over_time import node_columns, utility_pct
from qosdx.scenarios.wiring.run import Run
from qosdx.sim.faults.fault import Injection

# These columns are not known yet when an alarm is raised, or when an action begins. The first event
# leaves them out, so that it never changes afterwards.
_OF_THE_ANSWER = ("diagnosis", "confidence", "reason", "candidates", "widened", "actions")
_OF_THE_END = ("end_s", "outcome")


class Event(NamedTuple):
    """Something that happened in a run. An event never changes once it is in the feed.

    The keys of `details` depend on the `kind`:

    - `"fault"`: a fault begins. It has `incident`, `cause`, `target` and `size`.
    - `"fault_end"`: a fault ends. It has those four keys, and `ended_by`.
    - `"alarm"`: an alarm is raised. It has its row of `Result.alarms`, without the diagnosis and
      the actions.
    - `"answer"`: the manager answers an alarm. It has the alarm's whole row.
    - `"action"`: an action begins. It has its row of `Result.actions`, without `end_s` and
      `outcome`.
    - `"action_end"`: an action ends. It has the action's whole row.
    - `"sample"`: an interval ends. It has `utility_pct`, and in `nodes[NAME]` the columns of
      `Result.nodes_over_time`. If there are chains, it has `chains[NAME]` and `stages[NAME]`
      likewise. A task in several chains has the row for its first chain in `stages[NAME]`, and a
      row for each in `chains[NAME]["stages"]`.
    - `"window"`: the nodes' load has been characterized. It has `window`, `change`, and each node's
      class in `classes[NAME]`.

    Events reveal the true faults and labels, so a fair manager does not read them.

    Attributes:
        time_s: The simulated time at which it happened.
        kind: One of the eight kinds above.
        details: The facts of the event, by name.
    """

    time_s: float
    kind: str
    details: dict[str, Any]


def events(run: Run, start: int) -> list[Event]:
    """Return the run's events so far, from the one numbered `start`."""
    incidents = incident_numbers(run)
    return [
        Event(time_ns / SECOND, kind, _details(run, kind, subject, incidents))
        for time_ns, kind, subject in run.log.entries[start:]
    ]


def _details(run: Run, kind: str, subject: Any, incidents: Mapping[Injection, int]) -> Any:
    """Return the `details` of the event for an entry of the log with this kind and subject."""
    if kind in ("fault", "fault_end"):
        fault = {"cause": subject.fault.cause, "target": subject.target, "size": subject.size}
        if kind == "fault_end":
            _, fault["ended_by"] = run.injector.ended[subject]
        return {"incident": incidents[subject], **fault}
    if kind in ("alarm", "answer"):
        alarm = alarm_record(run.cluster, run.log.alarms[subject.number], incidents)
        return _without(alarm._asdict(), _OF_THE_ANSWER if kind == "alarm" else ())
    if kind in ("action", "action_end"):
        action = action_record(run, subject, incidents)
        return _without(action._asdict(), _OF_THE_END if kind == "action" else ())
    if kind == "sample":
        return _interval(run, subject)
    return {
        "window": subject.index,
        "change": subject.change.summary if subject.change else "",
        "classes": subject.characterization.servers["class"].to_dict(),
    }


def _without(row: dict[str, Any], columns: tuple[str, ...]) -> dict[str, Any]:
    return {column: value for column, value in row.items() if column not in columns}


def _interval(run: Run, number: int) -> dict[str, Any]:
    """Return the details of a "sample" event, for the interval that ends with that sample."""
    ends = run.recorder.samples[number - 1 : number + 1]
    nodes = _by_name(run.cluster.node_named, node_columns(ends))
    details = {"utility_pct": utility_pct(ends).item(), "nodes": nodes}
    if chains := run.cluster.chains:
        of_chains, of_stages = interval_columns(ends)
        details["chains"] = _by_name([chain.spec.name for chain in chains], of_chains)
        rows = _by_name(zip(*stage_names(run.cluster), strict=True), of_stages)
        details["stages"] = {}
        for (chain, stage), row in rows.items():
            details["chains"][chain].setdefault("stages", {})[stage] = row
            details["stages"].setdefault(stage, row)
    return details


def _by_name(names: Iterable[Any], columns: Mapping[str, Any]) -> dict[Any, dict[str, Any]]:
    """Return each name's value in every column. A column is one row, with a value for each name."""
    rows = zip(*(values[0].tolist() for values in columns.values()), strict=True)
    return {
        name: dict(zip(columns, row, strict=True)) for name, row in zip(names, rows, strict=True)
    }
