"""What a run gives diagnosers to learn from: labelled snapshots, and the raw readings."""

from math import nan
from typing import Any

import numpy as np
import pandas as pd

from qosdx.core.units import SECOND
from qosdx.scenarios.results.manager_tables import incident_numbers
from qosdx.scenarios.results.records import ReadingRecord, SnapshotLabel, SuspectLabel, table
from qosdx.scenarios.wiring.diagnosers import features_of
from qosdx.scenarios.wiring.labels import cause_of, target_name
from qosdx.scenarios.wiring.run import Run
from qosdx.system.readings import Readings

_NO_TASK = -1


def snapshot_table(run: Run, episode: str, after_ns: int = 0) -> pd.DataFrame:
    """The features and the label of each alarm after `after_ns`, or of each of its suspects."""
    file, cluster = run.scenario.file, run.cluster
    # How soon a fault is diagnosed can be told only if the table covers its start.
    numbers = {each: n for each, n in incident_numbers(run).items() if each.start_ns >= after_ns}
    values, labels, suspects = [], [], []
    for case, true, faults in run.log.alarms:
        time_ns, node, kind = case.alarm
        for snapshot in case.snapshots if time_ns > after_ns else ():
            fault = faults[snapshot.target]
            values.append(snapshot.values)
            label = SnapshotLabel(
                cause=cause_of(fault),
                episode=episode,
                meta_time_s=time_ns / SECOND,
                meta_node=cluster.nodes[node].spec.name,
                meta_alarm=kind,
                meta_fault_age_s=(time_ns - fault.start_ns) / SECOND if fault else nan,
                meta_other_faults=" ".join(cause_of(f) for f in true.parts if f is not fault),
                meta_noise_pct=100 * file.monitors.noise,
                meta_incident=numbers.get(fault, nan) if fault else nan,
            )
            labels.append(label)
            at_alarm = numbers.get(true.injection, nan) if true.injection else nan
            suspects.append(SuspectLabel(target_name(snapshot.target, cluster), at_alarm))
    features = pd.DataFrame(values, columns=features_of(file, run.history), dtype=float)
    parts = [features, table(SnapshotLabel, labels)]
    if file.manager.locates:
        parts.append(table(SuspectLabel, suspects))
    return pd.concat(parts, axis=1)


def reading_table(run: Run) -> pd.DataFrame:
    """A row each period for each node, with an empty `task`, and for each replica that was seen."""
    rows = np.vstack([np.empty((0, len(ReadingRecord._fields))), *map(_rows, run.readings)])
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
