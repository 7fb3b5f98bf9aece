"""Converts a table of tasks into the raw keys of a scenario.

A table leaves much unsaid, such as the scheduler and the length of the run. Each assumption that a
user should know of is added to a list of *notes*. The unit of time and the order of priorities are
never assumed, because a wrong guess would give a plausible result.
"""

import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from qosdx.core.errors import InputError, suggest
from qosdx.core.units import format_duration
from qosdx.core.wording import listed
from qosdx.formats.table import read_sheet
from qosdx.scenarios.files.schema import FORMAT, Limits
from qosdx.scenarios.files.task_tables.columns import TIMES, find_columns, holds_text, unit_in
from qosdx.scenarios.files.task_tables.rows import RowReader, TableTask
from qosdx.scenarios.files.task_tables.successors import chains_of

UNITS = ("s", "ms", "us", "ns")
PRIORITY_ORDERS = ("smaller-wins", "larger-wins")

# A periodic schedule repeats within two hyperperiods of the last offset (Leung and Merrill 1980).
# A run covers those two hyperperiods if that takes at most this many jobs.
_MOST_JOBS = 2_000_000
_LEAST_PERIODS = 10  # In any case, a run covers the longest period this many times.


class Converted(NamedTuple):
    """The result of converting a table of tasks.

    Attributes:
        keys: The keys of the scenario, which are not validated yet.
        notes: A sentence or two on each thing that was assumed or left out.
    """

    keys: dict[str, Any]
    notes: list[str]


def convert_table(path: Path, unit: str | None, priorities: str | None) -> Converted:
    """Return the keys of a scenario for a table with a row for each task, and notes on them.

    Args:
        path: The CSV or Excel file.
        unit: The unit of the times for which the table states none, as one of `UNITS`.
        priorities: Which priority runs first in the table, as one of `PRIORITY_ORDERS`.

    Raises:
        InputError: If the table cannot be read or has a mistake, or if it needs `unit` or
            `priorities` and that argument is None or not valid.
    """
    _check_choice("--unit", unit and unit.replace("\u00b5", "u").replace("\u03bc", "u"), UNITS)
    _check_choice("--priorities", priorities, PRIORITY_ORDERS)
    notes: list[str] = []
    sheet = read_sheet(path, holds_text, notes)
    rows, most = len(sheet.lines), Limits().tasks
    if rows > most:
        raise InputError(f"{path} has {rows:,} rows, and the limit is {most:,} tasks.")
    columns = find_columns(sheet)
    reader = RowReader(sheet, columns.index_of, unit)
    _ask(path, reader, priorities)
    notes += sheet.notes
    if columns.unused:
        notes.append(f"These columns are not used: {', '.join(columns.unused)}.")
    headers = [sheet.names[at] for meaning, at in columns.index_of.items() if meaning in TIMES]
    other = [name for name in headers if unit_in(name) not in (None, unit)]
    if unit and other:
        notes.append(f"The columns {listed(other)} keep the units in their headers, not {unit}.")

    tasks = reader.tasks()
    chains = chains_of(tasks, str(path), notes)
    triggered: set[str] = set()  # These are the stages of chains in which inputs release the jobs.
    for chain in chains:
        for edge in chain.get("edges", ()):
            triggered.update(edge)
    tasks = _releasable(tasks, triggered, path, notes)
    hardware = {"scheduler": "fp" if reader.has_priorities() else "edf"}
    if reader.has_priorities():
        _order_priorities(tasks, priorities == "smaller-wins", notes)
    else:
        notes.append("The table has no priorities, so the scheduler is edf.")
    keys: dict[str, Any] = {
        "format": FORMAT,
        "description": f"The tasks of {path.name}",
        "duration": format_duration(_duration_ns(tasks)),
        **_nodes(tasks, hardware, notes),
        "tasks": [_task_table(task, task.name in triggered) for task in tasks],
        **({"chains": chains} if chains else {}),
        "manager": {"policy": "none"},
    }
    if any("cost" in table for table in keys["tasks"]):
        notes.append("The cost of a job is uniform between its best case and its worst.")
    return Converted(keys, list(dict.fromkeys(notes)))


def _check_choice(flag: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{flag} {value}: there is no such choice. {suggest(value, choices)}")


def _ask(path: Path, reader: RowReader, priorities: str | None) -> None:
    """Ask for the unit and the order of priorities, if the table needs them and they are missing.

    Raises:
        InputError: With all that the user has to state, so that one more try is enough.
    """
    questions = []
    lacking = reader.lacking_units()
    if lacking:
        questions.append(
            f"It does not state the unit of {listed(lacking, most=5)}. "
            f"Add --unit with one of {', '.join(UNITS)}."
        )
    if reader.has_priorities() and priorities is None:
        questions.append(
            "It does not say which priority runs first. Add --priorities smaller-wins if 1 comes "
            "before 2, or else --priorities larger-wins."
        )
    if questions:
        raise InputError(" ".join([f"{path} cannot be converted yet.", *questions]))


def _releasable(
    tasks: Sequence[TableTask], triggered: Collection[str], path: Path, notes: list[str]
) -> list[TableTask]:
    """Return the tasks that can be simulated, and add notes on those without a period.

    A task that has no period and is not `triggered` in a chain becomes a single job. If it has no
    deadline either, it is left out.

    Raises:
        InputError: If no task is left.
    """
    single = [t for t in tasks if not t.times_ns["period"] and t.name not in triggered]
    left_out = dict.fromkeys(task.name for task in single if not task.times_ns["deadline"])
    if len(left_out) == len(tasks):
        raise InputError(f"{path}: no task has a period or a deadline. Fill in the periods.")
    if left_out:
        notes.append(
            f"These tasks are left out, since they have neither a period nor a deadline: "
            f"{listed(left_out, most=20)}. With a deadline, each would be one job at its offset."
        )
    kept = [task.name for task in single if task.name not in left_out]
    if kept:
        notes.append(
            f"These tasks have no period, and release one job each: {listed(kept, most=20)}."
        )
    return [task for task in tasks if task.name not in left_out]


def _order_priorities(tasks: Sequence[TableTask], smaller_wins: bool, notes: list[str]) -> None:
    """Change the tasks' priorities in place, so that the larger number wins.

    If the smaller number wins in the table, the priorities are mirrored within their range. A task
    without a priority gets one below all others.
    """
    given = [task.priority for task in tasks if task.priority is not None]
    lowest, highest = min(given, default=0), max(given, default=0)
    if smaller_wins:
        notes.append(
            f"In qosdx the larger priority wins, so each p has become {lowest + highest} - p."
        )
    without = [task.name for task in tasks if task.priority is None]
    if without:
        notes.append(
            f"These tasks have no priority, and get the lowest: {listed(without, most=20)}."
        )
    for task in tasks:
        if task.priority is None:
            task.priority = lowest - 1
        elif smaller_wins:
            task.priority = lowest + highest - task.priority


def _nodes(
    tasks: Sequence[TableTask], hardware: dict[str, str], notes: list[str]
) -> dict[str, Any]:
    """Return the `nodes` that the tasks name, or a `cluster` of one node if they name none."""
    names = list(dict.fromkeys(task.node for task in tasks if task.node))
    if not names:
        notes.append("The table names no nodes, so all tasks share one core.")
        return {"cluster": {"nodes": 1, **hardware}}
    unplaced = [task.name for task in tasks if not task.node]
    if unplaced:
        notes.append(
            f"These tasks have no node, and start where most CPU is free: {listed(unplaced)}."
        )
    return {"nodes": [{"name": name, **hardware} for name in names]}


def _task_table(task: TableTask, is_triggered: bool) -> dict[str, Any]:
    """Return the keys of one `[[tasks]]` table, without those that would state a default."""
    times = {key: format_duration(time_ns) for key, time_ns in task.times_ns.items() if time_ns}
    table: dict[str, Any] = {"name": task.name, "node": task.node, "priority": task.priority}
    table |= {key: times.get(key) for key in ("wcet", "period", "deadline", "offset")}
    if is_triggered or table["deadline"] == table["period"]:
        table["deadline"] = None  # The chain has the deadline, or it equals the default.
    if not is_triggered and not table["period"]:
        table |= {"releases": [table["offset"] or "0s"], "offset": None}
    best_ns, worst_ns = task.times_ns["bcet"], task.times_ns["wcet"] or 0
    if best_ns is not None and best_ns < worst_ns:
        table["cost"] = _uniform_from(best_ns / worst_ns)
    return {key: value for key, value in table.items() if value is not None}


def _uniform_from(least: float) -> dict[str, Any]:
    """Return a `cost` table for a factor that is uniform from `least` to 1, with six decimals."""
    mean = round((1 + least) / 2, 6)
    # A uniform distribution's standard deviation is its half width over the root of 3. It is
    # rounded down, so that no factor falls below `least`.
    half_width = max(0.0, mean - least)
    spread = math.floor(half_width / math.sqrt(3) * 1e6) / 1e6
    return {"distribution": "uniform", "mean": mean, "spread": spread, "cap": 1}


def _duration_ns(tasks: Sequence[TableTask]) -> int:
    """Return the length of the run: the last offset and two hyperperiods, if that is affordable.

    The hyperperiod is the least common multiple of the periods.
    """
    stated_periods_ns = [task.times_ns["period"] for task in tasks]
    periods_ns = [period_ns for period_ns in stated_periods_ns if period_ns]
    spans_ns = [task.times_ns["period"] or task.times_ns["deadline"] or 0 for task in tasks]
    affordable_ns = _MOST_JOBS / sum(1 / span_ns for span_ns in spans_ns if span_ns)
    hyperperiod_ns = 1
    for period_ns in periods_ns:
        hyperperiod_ns = math.lcm(hyperperiod_ns, period_ns)
        if 2 * hyperperiod_ns > affordable_ns:
            # The run cannot cover the whole schedule, so it lasts an affordable power of ten.
            hyperperiod_ns = 10 ** int(math.log10(affordable_ns)) // 2
            break
    last_offset_ns = max(task.times_ns["offset"] or 0 for task in tasks)
    return last_offset_ns + max(2 * hyperperiod_ns, _LEAST_PERIODS * max(spans_ns))
