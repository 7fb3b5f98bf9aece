"""Reads a *trace*, which is a file of real load that a scenario's workload follows."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomli_w

from qosdx.core.errors import InputError, Notice
from qosdx.formats.series import read_series
from qosdx.formats.stated import Question
from qosdx.sim.workload import Workload


class TraceKey(NamedTuple):
    """A file of real load and the options for reading it, under which a scenario keeps its data.

    Workloads with equal keys share one reading of the file. The fields after `path` have the names
    of keys of `[workload]`, and are passed on to `read_series`. None lets the reader decide.

    Attributes:
        path: The file or folder, or None for a workload without a trace.
        metric: The metric to follow, if the file has several.
        date_order: The order of day and month in the dates.
        time: The column that holds the times.
        server: The column that holds the names of the servers.
        value: The column that holds the values.
        encoding: The encoding of the text.
        timezone: The time zone in which the times are written.
    """

    path: str | None
    metric: str | None
    date_order: str | None
    time: str | None
    server: str | None
    value: str | None
    encoding: str | None
    timezone: str | None


def anchor_traces(data: dict[str, Any], folder: Path) -> None:
    """Make the path of each trace in `data` absolute. A relative path starts from `folder`."""
    tasks = data.get("tasks")
    task_tables = tasks if isinstance(tasks, list) else []  # The keys are not validated yet.
    for table in (data, *task_tables):
        workload = table.get("workload") if isinstance(table, dict) else None
        if isinstance(workload, dict) and isinstance(workload.get("trace"), str | Path):
            trace = folder / Path(workload["trace"]).expanduser()
            workload["trace"] = str(trace.resolve())


def trace_key(workload: Workload) -> TraceKey:
    """Return the key under which a scenario keeps the data of the workload's trace."""
    return TraceKey(
        path=workload.trace,
        metric=workload.metric,
        date_order=None if workload.date_order == "auto" else workload.date_order,
        time=workload.time,
        server=workload.server,
        value=workload.value,
        encoding=workload.encoding,
        timezone=workload.timezone,
    )


def _as_setting(key: str, value: str) -> str:
    """Return the words that tell a user how to give an option of the reader in a scenario."""
    return f"in its [workload]: {tomli_w.dumps({key: value}).strip()}"


def read_trace(path: Path, workload: Workload) -> np.ndarray:
    """Return a trace as factors on the tasks' input: each series divided by its own mean.

    A missing sample gets the factor 1, so the task's input then has its declared size.

    Raises:
        InputError: If the file cannot be read, is ambiguous, or has negative values.
    """
    stated = {key: value for key, value in trace_key(workload)._asdict().items() if key != "path"}
    try:
        series = read_series([path], **stated)
    except Question as question:
        raise InputError(question.worded(_as_setting)) from None
    values, notes = series.values, [series.reading, *series.notes]
    if (values < 0).any(axis=None):
        name = values.columns[(values < 0).any()][0]
        raise InputError(f"{path}: {name!r} has negative values. A workload follows a load.")
    means = values.mean()
    flat = int((means == 0).sum())
    if flat:
        notes.append(f"{flat} series are zero throughout; their tasks keep a constant input.")
    gaps = int(values.isna().to_numpy().sum())
    if gaps:
        notes.append(f"For {gaps:,} missing samples, the task's input is its mean.")
    for note in notes:
        warnings.warn(f"{path.name}: {note}", Notice, stacklevel=1)
    return (values / means).fillna(1.0).to_numpy()
