"""Loads a `Scenario` from a bundled name, a TOML file, a SimSo file or a dictionary.

Loading parses the keys, applies the *settings* (changes by dotted key, as `--set` makes them),
validates the result, and reads the *traces* (files of real load that a workload follows). A *part*
is a manager, detector, fault or scheduler, and a *plug-in* supplies parts of the user's own. A
`place` is what messages call the scenario, such as the path of its file.
"""

import json
import warnings
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import tomli_w

from qosdx.core.errors import InputError, suggest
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
from qosdx.scenarios.files.traces import TraceKey, anchor_traces, read_trace, trace_key
from qosdx.scenarios.files.validation import validate
from qosdx.sim.faults.fault import Fault
from qosdx.sim.schedulers import Scheduler
from qosdx.sim.workload import Workload

_BUNDLED = files("qosdx.scenarios") / "bundled"
_LARGEST_FILE = 50_000_000  # This limit is in bytes.

# A user passes one scheduler for all nodes, or a mapping from some nodes' names to schedulers.
Schedulers = Scheduler | Mapping[str, Scheduler]


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    """A validated description of a system to simulate. Get one from `load_scenario`.

    A scenario is immutable: `with_settings` returns a changed copy. It holds the data of its traces
    and the code of its plug-ins, so it can be sent to another process or machine.

    Attributes:
        name: The bundled name, the file's name without its suffix, or "scenario" for a dictionary.
        file: The validated keys as attributes, such as `file.tasks` and `file.manager.policy`. A
            duration is in nanoseconds, and its name ends in `_ns`, as in `file.duration_ns`.
        traces: The real load that the workloads follow. Read it with `trace_of`.
        inputs: The SHA-256 of each file that the scenario was read from, by the file's path.
        parts: The managers, detectors, faults and schedulers that the scenario can name.
        changed: The keys that were set after the file was read. Each value is a text, as `--set`
            takes it.

    Examples:
        >>> import qosdx
        >>> scenario = qosdx.load_scenario("first-look")
        >>> [task.name for task in scenario.file.tasks]
        ['control', 'video', 'audio', 'analytics']
        >>> scenario.file.duration_ns
        60000000000
    """

    name: str
    file: ScenarioFile
    traces: Mapping[TraceKey, np.ndarray]
    inputs: Mapping[str, str]
    parts: Parts = field(default_factory=Parts)
    changed: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Scenario {self.name}>"

    @property
    def title(self) -> str:
        """The scenario's name for a table or a report, with any settings that were changed."""
        changes = ", ".join(f"{key} = {value}" for key, value in self.changed.items())
        return f"{self.name} (with {changes})" if changes else self.name

    def with_settings(self, settings: Mapping[str, Any]) -> "Scenario":
        """Return a copy of the scenario with some keys changed.

        Args:
            settings: The new values by dotted key, such as `{"monitors.noise": 0.2}`. In a list of
                tables, pick one by its name or its number from 1, or all with `*`, as in
                `"tasks.video.weight"`. The value None removes a key, so that its default applies.

        Returns:
            The changed scenario, which is validated again. This scenario stays as it is.

        Raises:
            InputError: If a key is unknown, the changed scenario is not valid, or a trace that it
                names cannot be read.

        Examples:
            >>> import qosdx
            >>> scenario = qosdx.load_scenario("first-look")
            >>> changed = scenario.with_settings({"nodes.*.scheduler": "rm"})
            >>> [node.scheduler for node in changed.file.nodes]
            ['rm', 'rm']
            >>> changed.title
            'first-look (with nodes.*.scheduler = rm)'
        """
        data = self.file.model_dump(mode="json", by_alias=True, exclude_unset=True)
        file = _validated(data, self.name, settings, self.parts)
        _warn_of_oversights(file, self.name, known=[*oversights(self.file)])
        return _with_traces(replace(self, file=file, changed=self.changed | _as_text(settings)))

    def to_toml(self, *, defaults: bool = False) -> str:
        """Return the scenario as the text of a TOML file, which `load_scenario` can read.

        Args:
            defaults: Whether to write the keys that have their default values too. Otherwise only
                the keys that were given are written.

        Returns:
            The text, without the comments of the original file.

        Examples:
            >>> import qosdx
            >>> scenario = qosdx.load_scenario("first-look", {"description": "My copy"})
            >>> scenario.to_toml().splitlines()[:3]
            ['format = 1', 'description = "My copy"', 'duration = "1min"']
        """
        data = self.file.model_dump(
            mode="json", by_alias=True, exclude_none=True, exclude_unset=not defaults
        )
        return tomli_w.dumps(data)

    def trace_of(self, workload: Workload) -> np.ndarray | None:
        """Return the real load that a workload follows.

        Args:
            workload: One of the scenario's workloads, such as `scenario.file.workload`.

        Returns:
            An array with a row for each sample and a column for each series, in which each column
            has the mean 1. It is None if the workload names no trace.
        """
        return self.traces.get(trace_key(workload))


def with_parts(
    scenario: Scenario,
    detector: Callable[[], Detector] | None = None,
    scheduler: Schedulers | None = None,
    faults: Iterable[Fault] = (),
    *,
    for_episodes: bool = False,
) -> Scenario:
    """Return a scenario that uses parts which a Python program passes directly.

    Args:
        scenario: The scenario to start from, which stays as it is.
        detector: A class or function that makes a detector, in place of `manager.detector`.
        scheduler: A scheduler for all nodes, or schedulers by the name of their node.
        faults: Faults to add to `faults.causes`. A mapping also gives them their names.
        for_episodes: Whether the scenario is for training episodes, which inject every cause.
            Otherwise, faults that would never strike for lack of `faults.every` get a warning.

    Raises:
        InputError: If a fault is not valid, or its name is taken.
    """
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
    """Return one fault, several faults or a mapping of them as a dictionary by their names.

    Raises:
        InputError: If two different faults have the same name.
    """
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
    """Return the scenario with `interventions` in place of its own, without validating them."""
    given = tuple(interventions)
    if given == scenario.file.interventions:
        return scenario
    return replace(scenario, file=scenario.file.model_copy(update={"interventions": given}))


def plugins_used(scenario: Scenario, managers: Iterable[str]) -> dict[str, Plugin]:
    """Return the plug-in behind each part that runs of the scenario with these managers name.

    Returns:
        The plug-ins by the kind and name of the part, such as "fault overheating". Bundled parts
        are left out.
    """
    file = scenario.file
    named = [
        *(("manager", name) for name in managers),
        ("detector", file.manager.detector),
        *(("fault", cause) for cause in file.faults.causes),
        *(("fault", scripted.cause) for scripted in file.faults.script),
        *(("fault", each.fault) for each in file.interventions if each.fault),
        *(("scheduler", table.scheduler) for table in file.node_tables),
    ]
    added, used = scenario.parts.added, {}
    for kind, name in named:
        if (kind, name) in added:
            used[f"{kind} {name}"] = added[kind, name]
    return used


def bundled_names() -> list[str]:
    """Return the names of the scenarios that come with qosdx, in alphabetical order."""
    return sorted(f.name.removesuffix(".toml") for f in _BUNDLED.iterdir() if f.is_file())


def bundled_text(name: str) -> str:
    """Return the text of a bundled scenario's file, with its comments.

    Raises:
        InputError: If no bundled scenario has this name.
    """
    if name not in bundled_names():
        raise InputError(f"{name!r} is not a bundled scenario. {suggest(name, bundled_names())}")
    return (_BUNDLED / f"{name}.toml").read_text(encoding="utf-8")


def load_scenario(
    source: str | Path | Mapping[str, Any],
    settings: Mapping[str, Any] | None = None,
    *,
    plugins: Iterable[PluginSource] = (),
) -> Scenario:
    """Load and validate a scenario.

    A scenario only names its parts, and never runs code of its own. Plug-ins are Python, and are
    run when they are loaded. A key that is valid but has no effect gets a warning.

    Args:
        source: The name of a bundled scenario such as "first-look", the path of a TOML file or of a
            SimSo XML file, or a dictionary with the keys of a TOML file. An existing file takes
            precedence over a bundled scenario of the same name.
        settings: Keys to change, as `--set` does, such as `{"tasks.video.weight": 2}`. In a list of
            tables, pick one by its name or its number from 1, or all with `*`. The value None
            removes a key.
        plugins: Python files, modules, or mappings such as `{"DETECTORS": {"wary": Wary}}`. Their
            managers, detectors, faults and schedulers can then be named like the bundled ones.

    Returns:
        The scenario, ready for `run`, `check`, `compare` and the other experiments.

    Raises:
        InputError: If the scenario, a trace or a plug-in cannot be read or is not valid, or if the
            scenario exceeds its `[limits]`. The message gives the place and the remedy.

    Examples:
        Load a bundled scenario, and change one of its keys:

        >>> import qosdx
        >>> qosdx.load_scenario("first-look", {"duration": "30s"}).title
        'first-look (with duration = 30s)'

        Describe a system in a dictionary:

        >>> keys = {
        ...     "format": 1,
        ...     "duration": "2s",
        ...     "cluster": {"nodes": 1},
        ...     "tasks": [{"name": "video", "period": "40ms", "wcet": "12ms"}],
        ... }
        >>> qosdx.load_scenario(keys).file.tasks[0].period_ns
        40000000
    """
    # A single plug-in need not be in a list.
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
    for plugin in parts.plugins:
        if plugin.path and not plugin.entry_point:
            inputs[plugin.path] = plugin.sha256
    file = _validated(data, place, settings or {}, parts, text)
    _warn_of_oversights(file, place)
    return _with_traces(Scenario(name, file, {}, inputs, parts, _as_text(settings or {})))


def _as_text(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the settings with each value as a text, in the form that `--set` takes."""
    plain = {key: plain_copy(value) for key, value in settings.items()}
    return {
        key: value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
        for key, value in plain.items()
    }


def _warn_of_oversights(file: ScenarioFile, place: str, known: Container[str] = ()) -> None:
    """Warn of keys that have no effect, but leave out the warnings that are `known` already."""
    for text in oversights(file):
        if text not in known:
            warnings.warn(f"{place}: {text}", stacklevel=3)


def _sha256(path: Path) -> str:
    """Return the SHA-256 of a file, or of all the files in a folder."""
    below = sorted(path.rglob("*")) if path.is_dir() else [path]
    return sha256_of(file for file in below if file.is_file())


def _read(path: Path) -> tuple[dict[str, Any], str]:
    """Return the keys in a scenario file, and its text if that is TOML (else an empty text).

    Raises:
        InputError: If the file cannot be read or parsed.
    """
    if not path.exists() and not path.suffix:
        remedy = suggest(path.name, bundled_names())
        raise InputError(f"{path} is neither a file nor a bundled scenario. {remedy}")
    try:
        text = read_text(path, max_bytes=_LARGEST_FILE)
    except InputError:
        if path.is_file():  # A file that is not text may be a workbook with a table of tasks.
            refuse_task_table(str(path))
        raise
    data = parse_scenario(text, str(path))
    anchor_traces(data, path.parent)
    return data, toml_in(text)


def toml_in(text: str) -> str:
    """Return a scenario's text if it is TOML, and an empty text if it is SimSo's XML.

    Validation uses the result to find the line of a mistake, which it can do only in TOML.
    """
    return "" if _is_xml(text) else text


def _is_xml(text: str) -> bool:
    return text.lstrip().startswith("<")


def parse_scenario(text: str, place: str) -> dict[str, Any]:
    """Return the keys in a TOML text or in SimSo's XML, without validating them.

    Args:
        text: The content of the file.
        place: What error messages call the file.

    Raises:
        InputError: If the text cannot be parsed, is a table of tasks, or uses a feature of SimSo
            that qosdx does not model.
    """
    if _is_xml(text):
        return from_simso(text, place)
    try:
        keys = parse_toml(text, place)
    except InputError:
        refuse_task_table(place, text)
        raise
    if not keys:  # An empty CSV file is valid TOML, so only its suffix shows what it is.
        refuse_task_table(place)
    return keys


def converted_scenario(
    path: Path, keys: dict[str, Any], settings: Mapping[str, Any], plugins: Iterable[PluginSource]
) -> Scenario:
    """Return the validated scenario for the keys that were converted from a table of tasks.

    Args:
        path: The table's file, which names the scenario and appears in error messages.
        keys: The converted keys. They are changed in place by the settings.
        settings: Keys to change, as `--set` changes them.
        plugins: The plug-ins whose parts the settings may name.

    Raises:
        InputError: If the scenario or a plug-in is not valid.
    """
    parts = parts_with(plugins)
    file = _validated(keys, str(path), settings, parts)
    _warn_of_oversights(file, str(path))
    inputs = {str(path.resolve()): _sha256(path)}
    return _with_traces(Scenario(path.stem, file, {}, inputs, parts))


def _validated(
    data: dict[str, Any], place: str, settings: Mapping[str, Any], parts: Parts, text: str = ""
) -> ScenarioFile:
    """Return the validated keys, after writing the settings into `data`.

    Errors give lines of the TOML `text` only if there are no settings, because a wrong value may
    otherwise not stand in the text at all.
    """
    for key, value in settings.items():
        check_depth(value, key)
        set_key(data, key, plain_copy(value))
    anchor_traces(data, Path())
    if settings:
        return validate(data, f"{place} (with {', '.join(settings)} set)", parts)
    return validate(data, place, parts, text)


def _with_traces(scenario: Scenario) -> Scenario:
    """Return the scenario with the data of every trace that it names. Only new ones are read."""
    traces, inputs = dict(scenario.traces), dict(scenario.inputs)
    for workload in scenario.file.workloads:
        if workload.trace is not None and trace_key(workload) not in traces:
            traces[trace_key(workload)] = read_trace(Path(workload.trace), workload)
            inputs[workload.trace] = _sha256(Path(workload.trace))
    return replace(scenario, traces=traces, inputs=inputs)
