"""A scenario: loaded from a bundled name, a TOML file, a SimSo file or a dictionary."""

import json
import warnings
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import tomli_w

from qosdx.core.errors import InputError, Notice, suggest
from qosdx.formats.series import read_series
from qosdx.formats.stated import Question
from qosdx.formats.text import read_text
from qosdx.rms.observe.detectors import Detector
from qosdx.scenarios.files.contracts import cause_of
from qosdx.scenarios.files.intervention_table import Intervention
from qosdx.scenarios.files.overrides import plain_copy, set_key
from qosdx.scenarios.files.oversights import oversights
from qosdx.scenarios.files.own import Own
from qosdx.scenarios.files.parts import Parts, parts_with
from qosdx.scenarios.files.plugins import Plugin, PluginSource, read_plugin, sha256_of
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.files.simso.reading import from_simso
from qosdx.scenarios.files.task_tables.recognition import refuse_task_table
from qosdx.scenarios.files.toml_text import check_depth, parse_toml
from qosdx.scenarios.files.validation import validate
from qosdx.sim.faults.fault import Fault
from qosdx.sim.schedulers import Scheduler
from qosdx.sim.workload import Workload

_BUNDLED = files("qosdx.scenarios") / "bundled"
_LARGEST_FILE = 50_000_000

Schedulers = Scheduler | Mapping[str, Scheduler]  # one for all nodes, or some by their node's name


class TraceKey(NamedTuple):
    """A file of real load, and how it is read."""

    path: str | None
    metric: str | None
    date_order: str | None
    time: str | None
    server: str | None
    value: str | None
    encoding: str | None
    timezone: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    """A system to simulate. Get one from `load_scenario`.

    It is validated, and holds its traces and plug-ins, so it can be sent to another machine.
    """

    name: str
    file: ScenarioFile
    traces: Mapping[TraceKey, np.ndarray]
    inputs: Mapping[str, str]  # the SHA-256 of each file that it was read from
    parts: Parts = field(default_factory=Parts)
    # These keys were set after it was read. Each value is written as `--set` takes it.
    changed: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Scenario {self.name}>"

    @property
    def title(self) -> str:
        """Its name for a table or a report, with any settings that were changed."""
        changes = ", ".join(f"{key} = {value}" for key, value in self.changed.items())
        return f"{self.name} (with {changes})" if changes else self.name

    def with_settings(self, settings: Mapping[str, Any]) -> "Scenario":
        """A copy with some keys changed, such as {"monitors.noise": 0.2}; None removes a key.

        Raises InputError if the result is not valid.
        """
        data = self.file.model_dump(mode="json", by_alias=True, exclude_unset=True)
        file = _validated(data, self.name, settings, self.parts)
        _warn_of_oversights(file, self.name, known=[*oversights(self.file)])
        return _with_traces(replace(self, file=file, changed=self.changed | _as_text(settings)))

    def to_toml(self, *, defaults: bool = False) -> str:
        """The scenario as the text of a file. With `defaults`, every key is written out."""
        data = self.file.model_dump(
            mode="json", by_alias=True, exclude_none=True, exclude_unset=not defaults
        )
        return tomli_w.dumps(data)

    def trace_of(self, workload: Workload) -> np.ndarray | None:
        """The real load that a workload follows, if any: samples by series, each with mean 1."""
        return self.traces.get(_trace_key(workload))


def with_parts(
    scenario: Scenario,
    detector: Callable[[], Detector] | None = None,
    scheduler: Schedulers | None = None,
    faults: Iterable[Fault] = (),
    *,
    for_episodes: bool = False,
) -> Scenario:
    """The scenario with parts from Python in place of its own, and `faults` among its causes."""
    parts, causes = scenario.parts, scenario.file.faults.causes
    if detector is not None:
        parts = replace(parts, detector=Own(detector))
    if scheduler is not None:
        parts = replace(parts, scheduler=Own(scheduler))
    named = _by_cause(faults)
    if not named:
        return replace(scenario, parts=parts)
    if scenario.file.faults.every_ns is None and not for_episodes:
        text = f"{scenario.name} has no random faults, so yours never strike. Set faults.every."
        warnings.warn(text, stacklevel=3)
    parts = parts.with_plugin(read_plugin({"FAULTS": named}))
    causes = tuple(dict.fromkeys([*causes, *named]))
    return replace(scenario, parts=parts).with_settings({"faults.causes": list(causes)})


def _by_cause(faults: Any) -> dict[str, Fault]:
    if isinstance(faults, Mapping):
        return dict(faults)
    named: dict[str, Fault] = {}
    for fault in faults if isinstance(faults, Iterable) else [faults]:
        if named.setdefault(cause_of(fault), fault) is not fault:
            raise InputError(
                f"Two faults have the cause {cause_of(fault)!r}. Name them in a mapping, such as "
                'faults={"mild": ..., "severe": ...}.'
            )
    return named


def with_interventions(scenario: Scenario, interventions: Iterable[Intervention]) -> Scenario:
    """The scenario with these, which are known to be valid, in place of its own."""
    if (given := tuple(interventions)) == scenario.file.interventions:
        return scenario
    return replace(scenario, file=scenario.file.model_copy(update={"interventions": given}))


def plugins_used(scenario: Scenario, managers: Iterable[str]) -> dict[str, Plugin]:
    """The plug-in of each part that these managers' runs name, such as "fault overheating"."""
    file = scenario.file
    named = [
        *(("manager", name) for name in managers),
        ("detector", file.manager.detector),
        *(("fault", cause) for cause in file.faults.causes),
        *(("fault", scripted.cause) for scripted in file.faults.script),
        *(("fault", each.fault) for each in file.interventions if each.fault),
        *(("scheduler", table.scheduler) for table in file.node_tables),
    ]
    added = scenario.parts.added
    return {f"{kind} {name}": added[kind, name] for kind, name in named if (kind, name) in added}


def bundled_names() -> list[str]:
    """The names of the scenarios that come with qosdx."""
    return sorted(f.name.removesuffix(".toml") for f in _BUNDLED.iterdir() if f.is_file())


def bundled_text(name: str) -> str:
    """A bundled scenario's file, with its comments."""
    if name not in bundled_names():
        raise InputError(f"{name!r} is not a bundled scenario. {suggest(name, bundled_names())}")
    return (_BUNDLED / f"{name}.toml").read_text(encoding="utf-8")


def load_scenario(
    source: str | Path | Mapping[str, Any],
    settings: Mapping[str, Any] | None = None,
    *,
    plugins: Iterable[PluginSource] = (),
) -> Scenario:
    """Load a bundled name, a TOML or SimSo XML file, or a dictionary with the keys of one.

    `settings` changes keys, as `--set` does: {"duration": "60s", "tasks.video.weight": 2}.
    `plugins` are Python files, modules, or mappings such as {"DETECTORS": {"wary": Wary}}, whose
    parts can then be named like the bundled ones. They are run; the scenario itself runs no code.

    Raises InputError, with the place and the remedy, if anything is wrong.
    """
    parts = parts_with(
        [plugins] if isinstance(plugins, str | Path | Mapping | ModuleType) else plugins
    )
    inputs, text = {}, ""
    if isinstance(source, Mapping):
        name = place = "scenario"
        check_depth(source, place)
        data = plain_copy(source)
    elif source in bundled_names() and not Path(source).is_file():
        name = place = str(source)
        data = parse_toml(bundled_text(name), place)
    else:
        path = Path(source)
        name, place = path.stem, str(path)
        data, text = _read(path)
        inputs[str(path.resolve())] = _sha256(path)
    inputs |= {
        each.path: each.sha256 for each in parts.plugins if each.path and not each.entry_point
    }
    file = _validated(data, place, settings or {}, parts, text)
    _warn_of_oversights(file, place)
    return _with_traces(Scenario(name, file, {}, inputs, parts, _as_text(settings or {})))


def _as_text(settings: Mapping[str, Any]) -> dict[str, str]:
    plain = {key: plain_copy(value) for key, value in settings.items()}
    return {
        key: value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
        for key, value in plain.items()
    }


def _warn_of_oversights(file: ScenarioFile, place: str, known: Container[str] = ()) -> None:
    for text in oversights(file):
        if text not in known:
            warnings.warn(f"{place}: {text}", stacklevel=3)


def _sha256(path: Path) -> str:
    """Of a file, or of the files in a folder."""
    below = sorted(path.rglob("*")) if path.is_dir() else [path]
    return sha256_of(file for file in below if file.is_file())


def _read(path: Path) -> tuple[dict[str, Any], str]:
    """Return the keys in a file, and its text if that is TOML."""
    if not path.exists() and not path.suffix:
        remedy = suggest(path.name, bundled_names())
        raise InputError(f"{path} is neither a file nor a bundled scenario. {remedy}")
    try:
        text = read_text(path, max_bytes=_LARGEST_FILE)
    except InputError:
        if path.is_file():  # A workbook is no text.
            refuse_task_table(str(path))
        raise
    data = parse_scenario(text, str(path))
    _anchor_traces(data, path.parent)
    return data, toml_in(text)


def toml_in(text: str) -> str:
    """Return a scenario's text if it is TOML, and nothing if it is SimSo's XML."""
    return "" if _is_xml(text) else text


def _is_xml(text: str) -> bool:
    return text.lstrip().startswith("<")


def parse_scenario(text: str, place: str) -> dict[str, Any]:
    """The keys in TOML, or in SimSo's XML, not yet validated. `place` is what errors call it."""
    if _is_xml(text):
        return from_simso(text, place)
    try:
        keys = parse_toml(text, place)
    except InputError:
        refuse_task_table(place, text)
        raise
    if not keys:  # An empty table is valid TOML.
        refuse_task_table(place)
    return keys


def _anchor_traces(data: dict[str, Any], folder: Path) -> None:
    """Make the paths of traces absolute, counting from `folder`."""
    tasks = data.get("tasks")
    for table in (data, *(tasks if isinstance(tasks, list) else ())):
        workload = table.get("workload") if isinstance(table, dict) else None
        if isinstance(workload, dict) and isinstance(workload.get("trace"), str | Path):
            workload["trace"] = str((folder / Path(workload["trace"]).expanduser()).resolve())


def converted_scenario(
    path: Path, keys: dict[str, Any], settings: Mapping[str, Any], plugins: Iterable[PluginSource]
) -> Scenario:
    """Return the scenario whose `keys` were made from the table in `path`, which errors name.

    The `settings` are written into `keys`.
    """
    parts = parts_with(plugins)
    file = _validated(keys, str(path), settings, parts)
    _warn_of_oversights(file, str(path))
    return _with_traces(Scenario(path.stem, file, {}, {str(path.resolve()): _sha256(path)}, parts))


def _validated(
    data: dict[str, Any], place: str, settings: Mapping[str, Any], parts: Parts, text: str = ""
) -> ScenarioFile:
    """Errors call the scenario `place`, and give lines of its `text` unless settings change it."""
    for key, value in settings.items():
        check_depth(value, key)
        set_key(data, key, plain_copy(value))
    _anchor_traces(data, Path())
    if settings:
        return validate(data, f"{place} (with {', '.join(settings)} set)", parts)
    return validate(data, place, parts, text)


def _with_traces(scenario: Scenario) -> Scenario:
    """Reads those that it names and does not hold yet."""
    traces, inputs = dict(scenario.traces), dict(scenario.inputs)
    for workload in scenario.file.workloads:
        if workload.trace is not None and _trace_key(workload) not in traces:
            traces[_trace_key(workload)] = _read_trace(Path(workload.trace), workload)
            inputs[workload.trace] = _sha256(Path(workload.trace))
    return replace(scenario, traces=traces, inputs=inputs)


def _trace_key(workload: Workload) -> TraceKey:
    key = TraceKey(workload.trace, *(getattr(workload, name) for name in TraceKey._fields[1:]))
    return key._replace(date_order=None) if key.date_order == "auto" else key


def _as_setting(key: str, value: str) -> str:
    return f"in its [workload]: {tomli_w.dumps({key: value}).strip()}"


def _read_trace(path: Path, workload: Workload) -> np.ndarray:
    """Each column divided by its mean. In a gap a task's input is its declared size."""
    stated = {key: value for key, value in _trace_key(workload)._asdict().items() if key != "path"}
    try:
        series = read_series([path], **stated)
    except Question as question:
        raise InputError(question.worded(_as_setting)) from None
    values, notes = series.values, [series.reading, *series.notes]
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
