"""Writes and reads a run folder, which holds a run's tables and all that it takes to repeat it.

The folder has a CSV file for each table, the scenario as `scenario.toml`, any model, and `run.json`
with the seed, the totals, the versions and the types of the tables' columns.
"""

from __future__ import annotations

import json
import warnings
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.files import unescape_cell, write_csv, write_text
from qosdx.core.units import format_duration
from qosdx.scenarios.files.parts import Parts, parts_with
from qosdx.scenarios.files.scenario import Scenario, load_scenario
from qosdx.scenarios.results import records
from qosdx.scenarios.results.result import OPTIONAL_TABLES, TABLES, Result
from qosdx.scenarios.versions import plugin_records, versions

if TYPE_CHECKING:
    from qosdx.diagnosis import Model
    from qosdx.diagnosis.locating.locator import SeriesModel

FORMAT = 1
# The managers of these releases plan differently, so their runs cannot be repeated exactly.
_WITH_THE_OLD_PLANNER = ("0.1.0", "0.2.0")
_MODEL = "model.qosdx"
# A run.json that lacks one of these keys, or does not list one of these tables, is damaged.
_KEYS = {"name", "seed", "manager", "traced_ns", "custom", "model", "versions", "inputs", "totals"}
_TABLES = set(TABLES) - set(OPTIONAL_TABLES)


class Recipe(NamedTuple):
    """All that it takes to simulate a run.

    Attributes:
        scenario: The system to simulate.
        seed: The seed of all random streams.
        manager: The name of a bundled or plug-in manager.
        model: What diagnoses for the manager, if anything does.
        trace: The window in which single jobs are recorded, such as ("0s", "2s").
        readings: Whether to keep all that the monitors report.
    """

    scenario: Scenario
    seed: int
    manager: str
    model: Model | SeriesModel | None = None
    trace: tuple[str, str] | None = None
    readings: bool = False


def write_run(result: Result, folder: Path) -> None:
    """Write the tables, scenario.toml, the model and run.json into a folder that exists."""
    assert result.origin is not None
    scenario, model, custom = result.origin
    write_text(folder / "scenario.toml", scenario.to_toml(defaults=True))
    tables = {
        name: table
        for name, table in result.tables.items()
        if len(table) or name not in OPTIONAL_TABLES
    }
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table)
    record = {
        "format": FORMAT,
        "name": result.name,
        "changed_settings": scenario.changed,
        "seed": result.seed,
        "manager": result.manager,
        "traced_ns": result.traced_ns,
        "custom": custom,
        "model": model and _write_model(model, folder),
        "versions": versions(),
        "plugins": plugin_records(scenario, [result.manager]),
        "inputs": dict(scenario.inputs),
        "totals": result.totals,
        "tables": {
            name: {column: dtype.kind for column, dtype in table.dtypes.items()}
            for name, table in tables.items()
        },
    }
    write_text(folder / "run.json", json.dumps(record, indent=1, ensure_ascii=False))


def _write_model(model: Model | SeriesModel, folder: Path) -> dict[str, Any]:
    """Return the model's entry for run.json, after storing the model if that is possible."""
    try:
        model.save(folder / _MODEL)
    except InputError:  # Only a pickle could hold a user's own classifier.
        return {"method": model.method, "file": None}
    return {"method": model.method, "file": _MODEL}


def load_run(folder: str | Path) -> Result:
    """Read a run back from the folder that `save_run` or `qosdx run --out` wrote.

    No code in the folder is run, and the run's plug-ins are not needed.

    Args:
        folder: The folder, which holds `run.json` and the tables as CSV files.

    Returns:
        The run's totals and tables, with exactly the stored numbers. Its `origin` is None.

    Raises:
        InputError: If the folder holds no run, is damaged, or has a format that only a later
            release can read.
    """
    folder = Path(folder)
    record = _record(folder)
    stored = record["tables"]
    tables = {
        name: _read(folder / f"{name}.csv", stored[name]) for name in TABLES if name in stored
    }
    if "chains" in tables and "communication" not in tables["chains"]:
        tables |= _as_graphs(tables)
    facts = {key: record[key] for key in ("name", "seed", "manager", "totals")}
    return Result(**facts, **tables, traced_ns=record["traced_ns"] and tuple(record["traced_ns"]))


def _as_graphs(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Return the chain tables of a run that was stored without edges, with those filled in.

    The chains of such a run are all lines, so every stage and edge is on the critical path.
    """
    chains = tables["chains"].assign(communication="trigger")
    stages = tables["stages"].groupby("chain", sort=False)["stage"]
    edges = []
    for chain, own in stages:
        for sender, receiver in pairwise(own):
            edges.append((chain, sender, receiver, 100.0))
    return {
        "chains": chains.reindex(columns=list(records.ChainRecord._fields)),
        "stages": tables["stages"].assign(critical_pct=100.0),
        "stages_over_time": tables["stages_over_time"].assign(critical_pct=100.0),
        "edges": records.table(records.EdgeRecord, edges),
    }


def load_recipe(
    folder: Path, settings: dict[str, Any], plugins: Sequence[Path], manager: str | None
) -> Recipe:
    """Return the inputs of a stored run, and warn of whatever could change its numbers.

    Args:
        folder: The run's folder.
        settings: Keys of the scenario to change, as `--set` gives them.
        plugins: The files of the run's plug-ins. The folder only names them, and holds no code.
        manager: A manager to use in place of the stored one, or None.

    Raises:
        InputError: If the folder is damaged, the run had parts from Python, or one of its plug-ins
            is missing.
    """
    record = _record(folder)
    if record["custom"]:
        raise InputError(f"{folder} was run with parts from Python. Run its script again instead.")
    manager = manager or record["manager"]
    _check_plugins(folder, record.get("plugins", []), parts_with(plugins), manager)
    scenario = load_scenario(folder / "scenario.toml", settings, plugins=plugins)
    scenario = replace(
        scenario, name=record["name"], changed=record.get("changed_settings", {}) | scenario.changed
    )
    for path, *_ in scenario.traces:
        sha256 = scenario.inputs[str(path)]
        if record["inputs"].get(path, sha256) != sha256:
            warnings.warn(f"{path} has changed since this run, so the numbers will.", stacklevel=1)
    _warn_of_versions(record["versions"], manager)
    stored = record["model"] or {}
    if stored and not stored["file"]:
        text = (
            f"Its model, {stored['method']}, is not stored. Repeat its --method for equal numbers."
        )
        warnings.warn(text, stacklevel=1)
    model = None
    if stored.get("file"):
        from qosdx.diagnosis import load_model

        model = load_model(folder / _MODEL)
    trace = record["traced_ns"] and tuple(map(format_duration, record["traced_ns"]))
    return Recipe(scenario, record["seed"], manager, model, trace, "readings" in record["tables"])


def _warn_of_versions(then: dict[str, str], manager: str) -> None:
    """Warn if qosdx or NumPy has another version than the one that made the stored run."""
    for name in "qosdx", "numpy":
        text = f"This run used {name} {then[name]}; the numbers may differ."
        if name == "qosdx" and then[name] in _WITH_THE_OLD_PLANNER and manager != "none":
            text = (
                f"This run used qosdx {then[name]}, whose managers planned differently, so the "
                "numbers will differ. Install that version to repeat them. The folder's own tables "
                "can still be read with qosdx.load_run."
            )
        if then[name] != version(name):
            warnings.warn(text, stacklevel=1)


def _check_plugins(
    folder: Path, recorded: list[dict[str, Any]], parts: Parts, manager: str
) -> None:
    """Check the stored run's plug-ins against the loaded ones, and warn if one has changed.

    Raises:
        InputError: If no loaded plug-in has a part that the run needs.
    """
    for then in recorded:
        for part in then["parts"]:
            kind, _, name = part.partition(" ")
            if kind == "manager" and name != manager:
                continue
            now = parts.added.get((kind, name))
            if now is None:
                remedy = f"Add --plugin {then['path']}" if then["path"] else "Install its package."
                raise InputError(
                    f"{folder} needs the {part} of the plug-in {then['name']}. {remedy}"
                )
            if now.sha256 != then["sha256"]:
                text = f"The plug-in {now.name} has changed since this run, so the numbers may."
                warnings.warn(text, stacklevel=1)
                break


def _record(folder: Path) -> dict[str, Any]:
    """Return the content of a folder's run.json.

    Raises:
        InputError: If the file is missing or damaged, or has a later format.
    """
    path = folder / "run.json"
    if not path.is_file():
        raise InputError(f"{folder} holds no run.json. Name a folder from `qosdx run --out`.")
    try:
        record = json.loads(path.read_bytes())
        newer = record["format"] > FORMAT
        whole = newer or (record.keys() >= _KEYS and record["tables"].keys() >= _TABLES)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        whole = newer = False
    if newer:
        raise InputError(f"{path} has format {record['format']}. Upgrade qosdx to read it.")
    if not whole:
        raise InputError(f"{path} is damaged. Run {folder / 'scenario.toml'} again.")
    return dict(record)


def _read(path: Path, kinds: dict[str, str]) -> pd.DataFrame:
    """Return a stored table.

    Every cell is read as text first, so that a name such as "1" stays text, and numbers come back
    exact.

    Args:
        path: The CSV file.
        kinds: NumPy's letter for the type of each column, such as "f" for floats.

    Raises:
        InputError: If the file is missing, or does not match `kinds`.
    """
    parsers: dict[str, Any] = {
        "f": (_float, float),
        "i": (int, "int64"),
        "b": (_bool, bool),
    }
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)[list(kinds)]
        for column, kind in kinds.items():
            parse, dtype = parsers.get(kind, (unescape_cell, str))
            table[column] = pd.Series([parse(cell) for cell in table[column]], dtype=dtype)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is missing or was changed ({error}). Run it again.") from None
    return table


def _float(cell: str) -> float:
    return float(cell or "nan")


def _bool(cell: str) -> bool:
    return {"true": True, "false": False}[cell.lower()]
