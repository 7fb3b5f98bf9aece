"""Reads the rows of a task table as tasks, with their times in nanoseconds.

Cells are looked up by their column's *meaning*, such as "wcet", which `columns.py` has found.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from qosdx.core.errors import InputError, suggest
from qosdx.core.units import parse_duration
from qosdx.core.wording import quoted
from qosdx.formats.sheets.cells import Kind, kind_of
from qosdx.formats.sheets.sheet import Sheet
from qosdx.scenarios.files.task_tables.columns import TIMES, unit_in


@dataclass
class TableTask:
    """One row of a task table.

    Attributes:
        name: The row's name, or else its id, or else "task" with the row's number.
        node: The name of the task's node, or None if the row gives none.
        priority: The task's priority, or None if the row gives none.
        times_ns: The time for each meaning in `TIMES`, or None where the row gives none.
        successors: The names of the tasks that take this task's output.
    """

    name: str
    node: str | None
    priority: int | None
    times_ns: dict[str, int | None]
    successors: list[str] = field(default_factory=list)


class RowReader:
    """Reads tasks from the cells of a sheet. Its errors name the line and the column.

    Args:
        sheet: The table as it was read from the file.
        index_of: The index of the column that has each meaning.
        unit: The unit of the times for which the table states none, such as "ms".
    """

    def __init__(self, sheet: Sheet, index_of: Mapping[str, int], unit: str | None) -> None:
        self._sheet = sheet
        self._index_of = index_of
        self._unit = unit
        self._rows = range(len(sheet.lines))
        self._cells = {meaning: sheet.column(at).tolist() for meaning, at in index_of.items()}

    def lacking_units(self) -> list[str]:
        """Return the headers of the columns in which a time has no unit."""
        return [
            self._sheet.label(self._index_of[meaning])
            for meaning in TIMES
            if meaning in self._index_of
            and not self._unit_of(meaning)
            and any(isinstance(self._cell(row, meaning), float) for row in self._rows)
        ]

    def has_priorities(self) -> bool:
        """Return whether any row gives a priority."""
        return any(self._cell(row, "priority") is not None for row in self._rows)

    def tasks(self) -> list[TableTask]:
        """Return a task for each row. Predecessors are turned into the other task's successors.

        Raises:
            InputError: At the first cell that is not valid, repeats a name, or names no task.
        """
        tasks = [self._task(row) for row in self._rows]
        rows: dict[str, int] = {}  # This holds the first row that has each name.
        for row, task in enumerate(tasks):
            if rows.setdefault(task.name, row) != row:
                line = self._sheet.lines[rows[task.name]]
                problem = f"line {line} has the name {quoted(task.name)} too. Rename one of them."
                raise self._error(row, "name" if self._cell(row, "name") else "id", problem)
        # A cell may refer to a task by its id or by its name. If the two clash, the name wins.
        named: dict[str, TableTask] = {}
        for row, task in enumerate(tasks):
            task_id = self._cell(row, "id") or task.name
            named[str(task_id)] = task
        named |= {task.name: task for task in tasks}
        for row, task in enumerate(tasks):
            task.successors += [each.name for each in self._others(row, "successors", named)]
            for earlier in self._others(row, "predecessors", named):
                earlier.successors.append(task.name)
        return tasks

    def _task(self, row: int) -> TableTask:
        times_ns = {meaning: self._time_ns(row, meaning) for meaning in TIMES}
        if not times_ns["wcet"]:
            raise self._error(row, "wcet", "the task has no cost. Give it one above 0.")
        if (times_ns["bcet"] or 0) > times_ns["wcet"]:
            raise self._error(row, "bcet", "the best case exceeds the worst. Correct one of them.")
        priority = self._cell(row, "priority")
        if priority is not None and not (isinstance(priority, float) and priority.is_integer()):
            raise self._error(row, "priority", f"{priority!r} is no whole number. Write one.")
        name = self._cell(row, "name") or self._cell(row, "id") or f"task{row + 1}"
        return TableTask(
            str(name), self._node(row), priority if priority is None else int(priority), times_ns
        )

    def _node(self, row: int) -> str | None:
        """Return the name of a row's node. The number 0 in a column "PE" becomes "pe0"."""
        node = self._cell(row, "node")
        if node is None:
            return None
        if not str(node).isdecimal():
            return str(node)
        header = self._sheet.label(self._index_of["node"]).casefold()
        return re.sub(r"[\W_]|id$", "", header) + str(node)

    def _time_ns(self, row: int, meaning: str) -> int | None:
        cell = self._cell(row, meaning)
        if cell is None:
            return None
        if cell in (math.inf, -math.inf):
            raise self._error(row, meaning, "the time is infinite. Correct it, or leave it empty.")
        try:
            time_ns = parse_duration(
                cell if isinstance(cell, str) else f"{cell!r}{self._unit_of(meaning)}"
            )
        except InputError as error:
            raise self._error(row, meaning, str(error)) from None
        if time_ns < 0:
            raise self._error(row, meaning, f"{cell!r} is negative. Correct it, or leave it empty.")
        return time_ns

    def _others(self, row: int, meaning: str, named: Mapping[str, TableTask]) -> list[TableTask]:
        """Return the tasks that a cell such as "a; b", "a b" or "[2, 3]" lists.

        A task's name may itself hold commas or spaces, so text that is a known name is not split.

        Raises:
            InputError: If the cell names a task that does not exist.
        """
        cell = str(self._cell(row, meaning) or "")
        parts = [cell] if cell in named else re.split(r"[,;|]", cell.strip("[](){}"))
        parts = [part.strip(" '\"") for part in parts]
        names: list[str] = []
        for part in parts:
            names += [part] if part in named else part.split()
        for name in names:
            if name not in named:
                problem = f"no task is called {quoted(name)}. {suggest(name, named)}"
                raise self._error(row, meaning, problem)
        return [named[name] for name in names]

    def _unit_of(self, meaning: str) -> str | None:
        """Return the unit in a column's header, or else the unit that the user gave, if any."""
        return unit_in(self._sheet.names[self._index_of[meaning]]) or self._unit

    def _cell(self, row: int, meaning: str) -> str | float | None:
        """Return a number or a text, or None if the cell is empty or there is no such column."""
        cell = self._cells[meaning][row] if meaning in self._cells else ""
        if isinstance(cell, float):
            return None if math.isnan(cell) else cell
        is_name = meaning in ("name", "id")  # A task may be called "NA" or "null".
        if not cell or (kind_of(cell) is Kind.MISSING and not is_name):
            return None
        return str(cell)

    def _error(self, row: int, meaning: str, problem: str) -> InputError:
        return self._sheet.error(row, self._index_of[meaning], problem)
