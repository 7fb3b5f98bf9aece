"""The tables from which diagnosers learn: labelled snapshots, and the monitors' raw readings.

A *snapshot* is one row of features, about an alarm or about one suspect. Its *label* is the true
cause. A *follow-up* is a snapshot of a task that stands out, which is taken in every period.
"""

from math import nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.units import SECOND
from qosdx.rms.beliefs import Target
from qosdx.rms.diagnose.cases import Snapshot
from qosdx.scenarios.results.manager_tables import incident_numbers
from qosdx.scenarios.results.records import ReadingRecord, SnapshotLabel, SuspectLabel, table
from qosdx.scenarios.wiring.diagnosers import features_of
from qosdx.scenarios.wiring.labels import Truth, cause_of, target_name
from qosdx.scenarios.wiring.run import Run
from qosdx.sim.faults.fault import Injection
from qosdx.system.readings import Readings

_NO_TASK = -1  # A node's own row has this task index, which picks the "" after the tasks' names.
# A suspect changes little after `_OLD` follow-ups, so from then on only one in `_THINNED` becomes a
# row. Otherwise the easy late rows would outnumber the early ones, on which decisions are made.
_OLD, _THINNED = 12, 8


class _Row(NamedTuple):
    """A snapshot, with the facts from which its label and its `meta_*` columns are made."""

    time_ns: int
    node: int
    alarm: str
    snapshot: Snapshot
    fault: Injection | None
    at_alarm: Truth | None = None


def snapshot_table(run: Run, episode: str, after_ns: int = 0) -> pd.DataFrame:
    """Return a row for each snapshot of a run, with its features, its label and `meta_*` columns.

    Args:
        run: The run or episode.
        episode: The text for the column `episode`.
        after_ns: Alarms up to this time are left out. Follow-ups are taken from the whole run.
    """
    file, cluster = run.scenario.file, run.cluster
    # A fault gets its number only if the table covers its start, because otherwise the time to its
    # first right diagnosis cannot be told.
    numbers: dict[Injection | None, int] = {
        each: number for each, number in incident_numbers(run).items() if each.start_ns >= after_ns
    }
    values, labels, suspects = [], [], []
    for time_ns, node, alarm, snapshot, fault, true in _rows_after(run, after_ns):
        values.append(snapshot.values)
        others = true.parts if true else ()
        label = SnapshotLabel(
            cause=cause_of(fault),
            episode=episode,
            meta_time_s=time_ns / SECOND,
            meta_node=cluster.places[node].spec.name,
            meta_alarm=alarm,
            meta_fault_age_s=(time_ns - fault.start_ns) / SECOND if fault else nan,
            meta_other_faults=" ".join([cause_of(each) for each in others if each is not fault]),
            meta_noise_pct=100 * file.monitors.noise,
            meta_incident=numbers.get(fault, nan),
        )
        labels.append(label)
        at_alarm = numbers.get(true.injection, nan) if true else nan
        suspects.append(SuspectLabel(target_name(snapshot.target, cluster), at_alarm))
    names = features_of(file, run.history)
    features = pd.DataFrame(np.array(values, float).reshape(-1, len(names)), columns=names)
    parts = [features, table(SnapshotLabel, labels)]
    if file.manager.locates:
        parts.append(table(SuspectLabel, suspects))
    return pd.concat(parts, axis=1)


def _rows_after(run: Run, after_ns: int) -> list[_Row]:
    """Return the snapshots of the alarms after a time, and the thinned follow-ups, by time."""
    rows = [
        _Row(*case.alarm, snapshot, faults[snapshot.target], true)
        for case, true, faults in run.log.alarms
        if case.alarm.time_ns > after_ns
        for snapshot in case.snapshots
    ]
    taken = {(row.time_ns, row.snapshot.target) for row in rows}
    # This holds the time of each task's last follow-up, and how many it has had in a row.
    ages: dict[Target, tuple[int, int]] = {}
    period_ns = run.scenario.file.monitors.period_ns
    for time_ns, snapshot, node, fault in run.log.follow_ups:
        last_ns, age = ages.get(snapshot.target, (0, 0))
        age = age + 1 if time_ns - last_ns <= _OLD * period_ns else 1
        ages[snapshot.target] = time_ns, age
        if (age <= _OLD or age % _THINNED == 0) and (time_ns, snapshot.target) not in taken:
            rows.append(_Row(time_ns, node, "follow_up", snapshot, fault))
    return sorted(rows, key=lambda row: row.time_ns)


def reading_table(run: Run) -> pd.DataFrame:
    """Return a row for each period and each node, and for each replica that the monitors saw.

    A node's own row has an empty `task`.
    """
    no_rows = np.empty((0, len(ReadingRecord._fields)))  # `vstack` needs at least one array.
    rows = np.vstack([no_rows, *map(_rows, run.readings)])
    found = pd.DataFrame(rows, columns=ReadingRecord._fields)
    names = {"node": run.cluster.node_names, "task": [*run.cluster.task_names, ""]}
    for column, by_index in names.items():
        named = np.array(by_index, object)[found[column].to_numpy(int)]
        found[column] = pd.Series(named, dtype=str)
    return found


def _rows(readings: Readings) -> np.ndarray:
    """Return the rows of one period, which hold indexes in place of names."""
    seen, time_s = readings.tasks, readings.time_ns / SECOND
    assert seen is not None
    of_nodes = {"node": np.arange(len(readings.heard)), "task": _NO_TASK, **readings.columns()}
    of_replicas = {"node": seen.node, "task": seen.task, **seen.columns()}
    names: tuple[str, ...] = ReadingRecord._fields[1:]
    blocks = []
    for known in of_nodes, of_replicas:
        columns: list[Any] = [known.get(name, nan) for name in names]
        blocks.append(np.column_stack(np.broadcast_arrays(time_s, *columns)))
    return np.vstack(blocks)
