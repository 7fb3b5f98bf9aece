"""Reading and writing a folder of incidents.

An incident is one occurrence of a fault. The folder's *index*, incidents.csv, has a row for each
one. Beside it lies a table of time series for each, named by the incident's id. The incidents of
one folder belong to one *system*.
"""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError, suggest
from qosdx.core.files import unescape_cell, write_csv
from qosdx.core.wording import listed, quoted
from qosdx.diagnosis.locating.incident import Incident, SeriesName, targets_of
from qosdx.formats.table import read_table
from qosdx.system.causes import HEALTHY

INDEX = "incidents.csv"
_NAMES = ("id", "target", "cause", "group")  # These columns of the index are always text.
_SUFFIXES = (".csv.gz", ".csv", ".parquet", ".xlsx")
_UNNAMED_CAUSE = "fault"  # Every incident gets this cause if the index has no column of causes.
_EPOCH = pd.Timestamp(0, tz="UTC")


def read_incidents(folder: str | Path) -> list[Incident]:
    r"""Read a folder of incidents, such as `qosdx generate --incidents` writes.

    The folder holds `incidents.csv`, with the columns `id`, `start` and `target`, and optionally
    `cause` and `group`. The group is the target by default. Each incident's series are in `ID.csv`,
    `ID.csv.gz`, `ID.parquet` or `ID.xlsx`, with a column `time` and a column "target:metric" for
    each series. Times are seconds or ISO 8601 dates, which count as UTC if they have no zone.

    Args:
        folder: The folder, or its `incidents.csv`. It may also be a folder of such folders, each of
            which is then one system.

    Returns:
        The incidents, in the order in which they are listed.

    Raises:
        InputError: If anything is missing or malformed. The message names the file, the line and
            the remedy.

    Examples:
        >>> from pathlib import Path
        >>> from qosdx.diagnosis import read_incidents
        >>> Path("shop").mkdir()
        >>> _ = Path("shop/incidents.csv").write_text("id,start,target,cause\nmon,60,cart,hog\n")
        >>> _ = Path("shop/mon.csv").write_text("time,cart:cpu,db:cpu\n0,12,40\n60,96,41\n")
        >>> read_incidents("shop")
        [<Incident mon: hog of cart>]
    """
    folder = Path(folder).parent if Path(folder).name == INDEX else Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder. Name one that has {INDEX}.")
    indexes = [folder / INDEX]
    if not indexes[0].is_file():
        indexes = sorted(folder.glob(f"*/{INDEX}"))
    if not indexes:
        raise InputError(
            f"{folder} holds no {INDEX}, and nor does a folder in it. To see the layout, write "
            "one with: qosdx generate classroom --incidents --episodes 5 --out DIR"
        )
    return [incident for index in indexes for incident in _read_system(index)]


def write_incidents(incidents: Iterable[Incident], folder: Path) -> None:
    """Write incidents into an existing folder, in the layout that `read_incidents` reads."""
    rows = []
    for each in incidents:
        write_csv(folder / f"{each.id}.csv.gz", each.series.rename_axis("time").reset_index())
        rows.append((each.id, each.start, each.target, each.cause, each.group))
    columns = ["id", "start", "target", "cause", "group"]
    write_csv(folder / INDEX, pd.DataFrame(rows, columns=columns))


def _read_system(index: Path) -> list[Incident]:
    """Return the incidents that one index lists."""
    table = _read_index(index)
    incidents = []
    for line, row in zip(table.index, table.itertuples(index=False), strict=True):
        place = f"{index}, line {line}"
        series = _read_series(_series_file(index.parent, row.id, place))
        system = index.resolve().parent.name
        incident = Incident(series, row.start, row.target, row.cause, row.group, row.id, system)
        _check(incident, place)
        incidents.append(incident)
    return incidents


def _read_index(path: Path) -> pd.DataFrame:
    """Return the table of incidents, with every column that an `Incident` needs.

    Raises:
        InputError: If there are no rows, a column is missing, a cell is empty or an id repeats.
    """
    table = read_table(path, text_columns=_NAMES).rename(columns=str.lower)
    for column in ("id", "start", "target"):
        _require(table, column, path)
    if table.empty:
        raise InputError(f"{path} has no rows. Add one for each incident.")
    # The default group is the target, because one target usually gets the same fault several times,
    # and such near copies must not fall on both sides of a split.
    table = table.assign(
        cause=table.get("cause", _UNNAMED_CAUSE), group=table.get("group", table["target"])
    )
    for column in _NAMES:
        is_empty = table[column].fillna("") == ""
        if is_empty.any():
            raise InputError(f"{path}, line {is_empty.idxmax()}: {column} is empty. Fill it in.")
        table[column] = table[column].map(unescape_cell)
    is_repeated = table["id"].duplicated()
    if is_repeated.any():
        line = is_repeated.idxmax()
        raise InputError(
            f"{path}, line {line}: the id {quoted(table['id'][line])} is taken. Give each "
            "incident its own."
        )
    return table[list(_NAMES)].assign(start=_seconds(table["start"], path))


def _series_file(folder: Path, name: str, place: str) -> Path:
    if Path(name).name != name:
        raise InputError(f"{place}: the id {quoted(name)} is a path. Use the file's name alone.")
    candidates = [folder / f"{name}{suffix}" for suffix in _SUFFIXES]
    found = [path for path in candidates if path.is_file()]
    if not found:
        raise InputError(
            f"{place}: there is no file of series for {quoted(name)}. Put it beside {INDEX}, and "
            f"name it by that id and one of {', '.join(_SUFFIXES)}."
        )
    if len(found) > 1:
        raise InputError(f"{place}: both {found[0].name} and {found[1].name} exist. Remove one.")
    return found[0]


def _read_series(path: Path) -> pd.DataFrame:
    """Return an incident's series in order of time. An infinity counts as a missing reading.

    Raises:
        InputError: If the times are missing or malformed, no column is named "target:metric", or a
            reading is text.
    """
    table = read_table(path)
    table.columns = ["time" if name.lower() == "time" else unescape_cell(name) for name in table]
    _require(table, "time", path)
    times, series = _seconds(table["time"], path), table.drop(columns="time")
    if unnamed := [name for name in series if not all(SeriesName.of(name))]:
        text = f"{path}: the columns {listed(unnamed)} name no target and metric"
        remedy = "Call a series TARGET:METRIC, such as cart:cpu_pct."
        if len(unnamed) == series.shape[1]:
            raise InputError(f"{text}. {remedy}")
        warnings.warn(f"{text}, and are left out. {remedy}", stacklevel=1)
        series = series.drop(columns=unnamed)
    # Any column that was not read as numbers holds a text, and the message points to the first.
    for name in series.select_dtypes(exclude="number"):
        cells = series[name].replace("", np.nan).dropna()
        line = pd.to_numeric(cells, errors="coerce").isna().idxmax()
        cell = quoted(cells[line])
        raise InputError(
            f"{path}, line {line}: {cell} in {quoted(name)} is no number. Correct "
            "it, or leave the cell empty."
        )
    values = series.to_numpy(float)
    values = np.where(np.isfinite(values), values, np.nan)
    index = pd.Index(times.to_numpy(), name="time")
    return pd.DataFrame(values, index, series.columns).sort_index(kind="stable")


def _require(table: pd.DataFrame, column: str, path: Path) -> None:
    if column not in table:
        raise InputError(f"{path} has no column {column!r}, only {listed(table)}. Add it.")


def _seconds(cells: pd.Series, path: Path) -> pd.Series:
    """Return a column of numbers or dates as seconds. A date without a zone counts as UTC.

    Raises:
        InputError: If a cell is empty, or is no time.
    """
    seconds = cells
    if cells.dtype.kind != "f":
        dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        seconds = (dates - _EPOCH).dt.total_seconds()
        if seconds.isna().all():  # No cell is a date, so these are numbers with a text among them.
            seconds = pd.to_numeric(cells, errors="coerce")
    is_time = np.isfinite(seconds)
    if not is_time.all():
        line = is_time.idxmin()
        cell = "missing" if pd.isna(cells[line]) else quoted(str(cells[line]))
        raise InputError(
            f"{path}, line {line}: {cells.name} is {cell}. Write seconds, or a date such "
            "as 2024-03-01T12:00:00Z."
        )
    return seconds


def _check(incident: Incident, place: str) -> None:
    """Refuse an incident that cannot be scored, and warn of one that no method can locate.

    Raises:
        InputError: If the incident lacks readings before or after its start, or is "healthy".
    """
    name = quoted(incident.id)
    times, targets = incident.series.index, targets_of(incident.series)
    if incident.series.empty:
        raise InputError(f"{place}: the file of {name} has no readings. Add them.")
    if not times[0] < incident.start <= times[-1]:
        raise InputError(
            f"{place}: start is {incident.start:.13g}, but the series of {name} "
            f"run from {times[0]:.13g} to {times[-1]:.13g}. Give readings from before and after "
            "the start, and use one unit and time zone for both."
        )
    if incident.cause == HEALTHY:
        raise InputError(f"{place}: the cause is {HEALTHY!r}, so it is no incident. Remove it.")
    if incident.target not in targets:
        warnings.warn(
            f"{place}: the target {quoted(incident.target)} has no series, so every method will "
            f"miss it. {suggest(incident.target, targets)}",
            stacklevel=1,
        )
