"""A scenario: loaded from a bundled name, a TOML file, a SimSo file or a dictionary."""

import copy
import hashlib
import json
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from qosdx.core.errors import InputError, Notice, suggest
from qosdx.formats.series import read_series
from qosdx.formats.text import read_text
from qosdx.scenarios.files.limits import check_limit
from qosdx.scenarios.files.overrides import set_key
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.files.simso import from_simso
from qosdx.scenarios.files.toml_text import check_depth, parse_toml
from qosdx.scenarios.files.validation import validate
from qosdx.sim.workload import Workload

_BUNDLED = files("qosdx.scenarios") / "bundled"
_LARGEST_FILE = 50_000_000

TraceKey = tuple[str | None, str | None, str]


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    """Validated, and with its traces read, so that it can be sent to another machine."""

    name: str
    file: ScenarioFile
    traces: Mapping[TraceKey, np.ndarray]
    inputs: Mapping[str, str]  # the SHA-256 of each file that it was read from

    def __repr__(self) -> str:
        return f"<Scenario {self.name}>"

    def with_settings(self, settings: Mapping[str, Any]) -> "Scenario":
        """A copy with some keys changed, such as {"monitors.noise": 0.2}."""
        data = self.file.model_dump(mode="json", by_alias=True, exclude_unset=True)
        return _build(self.name, self.name, data, settings, self.traces, self.inputs)

    def to_toml(self, *, defaults: bool = False) -> str:
        """The scenario as a file. With `defaults`, every key is written out."""
        data = self.file.model_dump(
            mode="json", by_alias=True, exclude_none=True, exclude_unset=not defaults
        )
        return tomli_w.dumps(data)

    def trace_of(self, workload: Workload) -> np.ndarray | None:
        return self.traces.get(_trace_key(workload))


def bundled_names() -> list[str]:
    return sorted(f.name.removesuffix(".toml") for f in _BUNDLED.iterdir() if f.is_file())


def bundled_text(name: str) -> str:
    if name not in bundled_names():
        raise InputError(f"{name!r} is not a bundled scenario. {suggest(name, bundled_names())}")
    return (_BUNDLED / f"{name}.toml").read_text(encoding="utf-8")


def load_scenario(
    source: str | Path | Mapping[str, Any], settings: Mapping[str, Any] | None = None
) -> Scenario:
    """Load a bundled name, a TOML or SimSo XML file, or a dictionary with the keys of one.

    `settings` changes keys, as `--set` does: {"duration": "60s", "tasks.video.weight": 2}.
    """
    inputs = {}
    if isinstance(source, Mapping):
        name = place = "scenario"
        check_depth(source, place)
        data = copy.deepcopy(dict(source))
    elif source in bundled_names() and not Path(source).is_file():
        name = place = str(source)
        data = parse_toml(bundled_text(name), place)
    else:
        path = Path(source)
        name, place = path.stem, str(path)
        data = _read(path)
        inputs[str(path.resolve())] = sha256(path)
    return _build(name, place, data, settings or {}, {}, inputs)


def grid(
    scenario: Scenario, vary: Mapping[str, Sequence[Any]]
) -> list[tuple[dict[str, Any], Scenario]]:
    """Each combination of values, as a table shows it, with its scenario. All are validated."""
    if not vary or not all(len(values) for values in vary.values()):
        raise InputError("Give each varied key some values, such as monitors.noise=0.05,0.1,0.2")
    if "manager.policy" in vary:
        raise InputError("manager.policy cannot be varied. Name the managers with --manager.")
    check_limit(scenario.file, "--vary", "cells", math.prod(map(len, vary.values())))
    cells = []
    for values in product(*vary.values()):
        cell = {k: v.item() if hasattr(v, "item") else v for k, v in zip(vary, values, strict=True)}
        shown = {
            key: value if isinstance(value, int | float | str) else json.dumps(value, default=str)
            for key, value in cell.items()
        }
        cells.append((shown, scenario.with_settings(cell)))
    return cells


def sha256(path: Path) -> str:
    """Of a file, or of the files in a folder."""
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _read(path: Path) -> dict[str, Any]:
    if not path.exists() and not path.suffix:
        remedy = suggest(path.name, bundled_names())
        raise InputError(f"{path} is neither a file nor a bundled scenario. {remedy}")
    text = read_text(path, max_bytes=_LARGEST_FILE)
    if text.lstrip().startswith("<"):
        return from_simso(text, str(path))
    data = parse_toml(text, str(path))
    _anchor_traces(data, path.parent)
    return data


def _anchor_traces(data: dict[str, Any], folder: Path) -> None:
    """Make the paths of traces absolute, counting from `folder`."""
    tasks = data.get("tasks")
    for table in (data, *(tasks if isinstance(tasks, list) else ())):
        workload = table.get("workload") if isinstance(table, dict) else None
        if isinstance(workload, dict) and isinstance(workload.get("trace"), str | Path):
            workload["trace"] = str((folder / Path(workload["trace"]).expanduser()).resolve())


def _build(
    name: str,
    place: str,
    data: dict[str, Any],
    settings: Mapping[str, Any],
    known: Mapping[TraceKey, np.ndarray],
    inputs: Mapping[str, str],
) -> Scenario:
    for key, value in settings.items():
        check_depth(value, key)
        set_key(data, key, copy.deepcopy(value))
    _anchor_traces(data, Path())
    file = validate(data, f"{place} (with {', '.join(settings)} set)" if settings else place)
    traces, inputs = dict(known), dict(inputs)
    for workload in (file.workload, *(task.workload for task in file.tasks if task.workload)):
        if workload.trace is not None and _trace_key(workload) not in traces:
            traces[_trace_key(workload)] = _read_trace(Path(workload.trace), workload)
            inputs[workload.trace] = sha256(Path(workload.trace))
    return Scenario(name, file, traces, inputs)


def _trace_key(workload: Workload) -> TraceKey:
    return workload.trace, workload.metric, workload.date_order


def _read_trace(path: Path, workload: Workload) -> np.ndarray:
    """Each column divided by its mean. In a gap a task's input is its declared size."""
    order = None if workload.date_order == "auto" else workload.date_order
    series = read_series([path], metric=workload.metric, date_order=order)
    values, notes = series.values, list(series.notes)
    if (values < 0).any(axis=None):
        name = values.columns[(values < 0).any()][0]
        raise InputError(f"{path}: {name!r} has negative values. A workload follows a load.")
    means = values.mean()
    if flat := int((means == 0).sum()):
        notes.append(f"{flat} series are zero throughout; their tasks keep a constant input.")
    if gaps := int(values.isna().to_numpy().sum()):
        notes.append(f"For {gaps:,} missing samples, the task's input is its mean.")
    for note in notes:
        warnings.warn(f"{path.name}: {note}", Notice, stacklevel=1)
    return (values / means).fillna(1.0).to_numpy()
