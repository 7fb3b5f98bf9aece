"""What the columns of a task table mean, by the names that public tables give them."""

import re
from typing import NamedTuple

from qosdx.core.errors import InputError
from qosdx.core.wording import listed, quoted
from qosdx.formats.sheets.sheet import Sheet

# Names are compared in lower case, without spaces, punctuation or a unit.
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
TIMES = ("wcet", "bcet", "period", "deadline", "offset")
_NO_MODEL = {
    "jitter": "qosdx has no release jitter",
    "componentid": "qosdx has no budget servers",
    "let": 'a chain asks for that with communication = "let"',
}
_UNIT = re.compile(r"[\s_(\[/]+(?:in\s+)?([mnu\u00b5\u03bc]?s|sec)[)\]]?\s*$", re.IGNORECASE)
_OF_JOBS = {"jobid", "arrivalmin", "arrivalmax"}


class TaskColumns(NamedTuple):
    """Where each meaning is found in a sheet."""

    index_of: dict[str, int]
    unused: list[str]  # These are the names of the other columns, each with any reason.


def unit_in(header: str) -> str | None:
    """Return the unit that a header such as "WCET (ms)" or "period_us" states, if it has one."""
    found = _UNIT.search(header)
    return found[1].lower() if found else None


def meaning_of(header: str) -> str | None:
    """Return our name for what a column holds, or None if the column is not used."""
    return _MEANINGS.get(_plain(header))


def holds_text(header: str) -> bool:
    """Tell whether a column's cells stay as they are written, even if they look like numbers."""
    return meaning_of(header) not in (*TIMES, "priority")


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", _UNIT.sub("", header)).casefold()


def find_columns(sheet: Sheet) -> TaskColumns:
    """Return the meaning of each column. Raises InputError if one is missing or in doubt."""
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
        found = [column for name in names.split() for column in plain if plain[column] == name]
        if len(found) > 1 and meaning != "id":  # A vertex's number comes before that of its graph.
            places = ", ".join(f"{at + 1} ({quoted(sheet.label(at))})" for at in sorted(found))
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
    unused = [
        repr(sheet.label(column)) + (f" ({_NO_MODEL[name]})" if name in _NO_MODEL else "")
        for column, name in plain.items()
        if column not in index_of.values()
    ]
    return TaskColumns(index_of, unused)
