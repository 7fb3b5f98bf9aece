"""What the commands that run scenarios have in common."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qosdx.commands.options.snapshots import METHOD_NAMES, ON_SERIES, read_snapshots
from qosdx.core.errors import InputError
from qosdx.terminal import note

if TYPE_CHECKING:
    from qosdx.diagnosis import Model
    from qosdx.scenarios import Scenario
    from qosdx.scenarios.experiments.entrants import Models

_METHOD = f"Train with {METHOD_NAMES} or module:Class. {ON_SERIES}"
MANAGER_NAMES = "none, first-fit, exhaustive, blind, diagnosed, oracle, wrong, or a plug-in's"


def _learning(flag: str, metavar: str, text: str, **more: Any) -> Any:
    return Option(flag, metavar=metavar, help=text, rich_help_panel="The diagnosed manager", **more)


Source = Annotated[
    str, Argument(metavar="SCENARIO", help="A bundled name, a TOML file or a SimSo XML file.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a key of the scenario. Repeat for more."),
]
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin",
        metavar="FILE.py",
        help="Run this file for its managers, detectors, faults and schedulers. Repeat for more.",
    ),
]
Managers = Annotated[
    list[str] | None,
    Option("--manager", metavar="M", help=f"{MANAGER_NAMES}. Repeat for more.", show_default="all"),
]
Seeds = Annotated[int, Option("--seeds", min=1, metavar="N", help="How many paired seeds.")]
FirstSeed = Annotated[int, Option("--first-seed", min=0, metavar="N", help="The first of them.")]
History = Annotated[
    int, Option("--history", min=0, metavar="N", help="Add the last N raw readings as features.")
]
Jobs = Annotated[int, Option("--jobs", metavar="N", help="Processes to use; -1 for all cores.")]
Cluster = Annotated[
    str | None, Option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler instead.")
]
ModelFile = Annotated[Path | None, _learning("--model", "FILE", "A model from `qosdx train`.")]
ModelFiles = Annotated[
    list[Path] | None,
    _learning("--model", "FILE", "A model from `qosdx train`. Repeat to compare several."),
]
Method = Annotated[
    str | None,
    _learning("--method", "M", _METHOD, show_default="auto"),
]
Methods = Annotated[
    list[str] | None,
    _learning("--method", "M", f"{_METHOD} Repeat to compare several.", show_default="auto"),
]
TrainTable = Annotated[
    Path | None,
    _learning("--train", "TABLE", "Train on these snapshots, or on this folder of incidents."),
]
TrainEpisodes = Annotated[
    int | None,
    _learning("--episodes", "N", "Or on this many episodes.", min=1, show_default="200"),
]


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    from qosdx.scenarios.files.overrides import parse_value, split_setting

    texts: dict[str, str] = {}
    for setting in settings or ():
        key, text = split_setting(setting, "--set")
        if texts.pop(key, text) != text:
            note(f"Warning: --set {key} is given twice, and {text} counts. To try both, sweep.")
        texts[key] = text
    return {key: parse_value(key, text) for key, text in texts.items()}


def parse_grid(vary: list[str]) -> dict[str, list[Any]]:
    from qosdx.scenarios.files.overrides import parse_value, split_list, split_setting

    grid: dict[str, list[Any]] = {}
    for key, text in (split_setting(setting, "--vary") for setting in vary):
        grid.setdefault(key, []).extend(parse_value(key, item) for item in split_list(text))
    return grid


def load(source: str, settings: list[str] | None, plugins: list[Path] | None) -> Scenario:
    from qosdx.scenarios import load_scenario

    return load_scenario(source, parse_settings(settings), plugins=plugins or ())


def naming(scenario: Scenario) -> dict[str, Any]:
    """Return the keys by which a JSON document says what was simulated."""
    return {"scenario": scenario.name, "changed_settings": scenario.changed}


def inputs_of(scenario: Scenario, vary: dict[str, list[Any]]) -> list[str]:
    """The files that the scenario is read from, in any cell of a grid."""
    from qosdx.scenarios.experiments.grid import grid

    cells = [cell.scenario for cell in grid(scenario, vary)] if vary else [scenario]
    return list({path for cell in cells for path in cell.inputs})


def model_source(
    managers: Collection[str] | None,
    models: list[Path] | None,
    methods: list[str] | None,
    train: Path | None,
    episodes: int | None,
) -> Models:
    """The stored model or how to train one; several by name; or None if no flag asks for any."""
    from qosdx.rms.plan.managers import takes_a_model
    from qosdx.scenarios.experiments.training import Training

    if not (models or methods or train or episodes):
        return None
    if models and (methods or train or episodes):
        raise InputError(
            "--model is trained already. Drop it, or --method, --train and --episodes."
        )
    if train and episodes:
        raise InputError("--train and --episodes both say what to learn from. Drop one.")
    if managers and not any(map(takes_a_model, managers)):
        note("Note: of the bundled managers only diagnosed uses a model. Add --manager diagnosed.")
    sources: dict[str, Model | Training]
    if models:
        from qosdx.diagnosis import load_model

        sources = {str(path): load_model(path) for path in models}
        short = [Path(name).stem for name in sources]
    else:
        table, incidents = None, None
        if train and train.is_dir():
            from qosdx.diagnosis import read_incidents

            incidents = read_incidents(train)
        elif train:
            table = read_snapshots(train)
        episodes = episodes or Training.episodes
        sources = {name: Training(name, table, episodes, incidents) for name in methods or ["auto"]}
        short = [method.rpartition(":")[2] for method in sources]
    if len(sources) == 1:
        return next(iter(sources.values()))
    return (
        dict(zip(short, sources.values(), strict=True)) if len({*short}) == len(short) else sources
    )
