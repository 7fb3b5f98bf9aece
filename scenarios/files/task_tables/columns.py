"""Finds what each column of a task table means, from the headers that published tables use.

A *meaning* is our name for what a column holds, such as "wcet" for a column headed "Cost (ms)".
"""

import re
from typing import NamedTuple

from qosdx.core.errors import InputError
from qosdx.core.wording import listed, quoted
from qosdx.formats.sheets.sheet import Sheet

# These are the headers of each meaning. They are compared in lower case, without spaces,
# punctuation or a unit.
_NAMES = {
    "name": "name taskname vertexname",
    "id": "id vertexid vertex taskid task",
    "wcet": "wcet cost c execution executiontime exectime worstcaseexecutiontime computationtime",
    "bcet": "bcet bestcase bestcaseexecutiontime",
    "period": "period t taskperiod",
    "deadline": "deadline d relativedeadline",
    "offset": "offset phase arrival arrivaltime",
    "priority": "priority prio",
    "node": "node pe resource core coreid processor ecu host",
    "successors": "successors successor succ",
    "predecessors": "predecessors predecessor pred after dependson",
}
_MEANINGS = {name: meaning for meaning, names in _NAMES.items() for name in names.split()}
TIMES = ("wcet", "bcet", "period", "deadline", "offset")  # These meanings are durations.
# Columns with these headers are not used, and the user is told this reason.
_NO_MODEL = {
    "jitter": "qosdx has no release jitter",
    "componentid": "qosdx has no budget servers",
    "let": 'a chain asks for that with communication = "let"',
}
# This matches a unit at the end of a header, as in "WCET (ms)", "period_us" or "cost in ms".
_UNIT = re.compile(r"[\s_(\[/]+(?:in\s+)?([mnu\u00b5\u03bc]?s|sec)[)\]]?\s*$", re.IGNORECASE)
_OF_JOBS = {"jobid", "arrivalmin", "arrivalmax"}  # Only a table of single jobs has these headers.


class TaskColumns(NamedTuple):
    """The columns of a task table, sorted into those with a meaning and the rest.

    Attributes:
        index_of: The index of the column that has each meaning, for the meanings that are present.
        unused: The quoted headers of the other columns, each with the reason if one is known.
    """

    index_of: dict[str, int]
    unused: list[str]


def unit_in(header: str) -> str | None:
    """Return the unit that a header such as "WCET (ms)" or "period_us" states, if it has one."""
    found = _UNIT.search(header)
    return found[1].lower() if found else None


def meaning_of(header: str) -> str | None:
    """Return the meaning of a column with this header, or None if the column is not used."""
    return _MEANINGS.get(_plain(header))


def holds_text(header: str) -> bool:
    """Return whether a column's cells stay as they are written, even if they look like numbers."""
    return meaning_of(header) not in (*TIMES, "priority")


def _plain(header: str) -> str:
    """Return a header in lower case, without its unit, spaces and punctuation."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", header)).casefold()


def find_columns(sheet: Sheet) -> TaskColumns:
    """Return which column of a sheet has each meaning, and which columns are not used.

    Raises:
        InputError: If the sheet has no header, lists single jobs, has two columns with one meaning,
            or lacks the cost or the period.
    """
    plain = {column: _plain(sheet.names[column]) for column in sheet.columns()}
    if not any(plain.values()):
        raise InputError(
            f"{sheet.path} has no header, and tables differ in the order of their columns. Add a "
            "first line that names each, such as: offset,wcet,deadline,period"
        )
    if not _OF_JOBS.isdisjoint(plain.values()):
        raise InputError(
            f"{sheet.path} lists single jobs, and qosdx converts tables of tasks. "
            "Make a table with one row for each task, with its period and its wcet."
        )
    index_of = {}
    for meaning, names in _NAMES.items():
        found = []
        for name in names.split():
            found += [column for column in plain if plain[column] == name]
        # A table of graphs may have two ids: the vertex's, and its graph's as "task id". The order
        # in `_NAMES` puts the vertex's first, and that one is used.
        if len(found) > 1 and meaning != "id":
            places = ", ".join(_numbered(sheet, column) for column in sorted(found))
            raise InputError(
                f"{sheet.path}: the columns {places} could each be the {meaning}. "
                "Rename or remove all but one."
            )
        if found:
            index_of[meaning] = found[0]
    for meaning in "wcet", "period":
        if meaning not in index_of:
            raise InputError(
                f"{sheet.path} has no column for the {meaning}, among "
                f"{listed(map(sheet.label, plain), most=12)}. Name that column {meaning!r}."
            )
    unused = []
    for column, name in plain.items():
        if column not in index_of.values():
            reason = f" ({_NO_MODEL[name]})" if name in _NO_MODEL else ""
            unused.append(repr(sheet.label(column)) + reason)
    return TaskColumns(index_of, unused)


def _numbered(sheet: Sheet, column: int) -> str:
    """Return a column's number from 1 with its header, such as "3 ('Cost')"."""
    return f"{column + 1} ({quoted(sheet.label(column))})"
