"""The flags and helpers of the commands that run scenarios.

A *scenario* describes a cluster, its tasks and its faults. An *episode* is a short run of it with
one injected fault, from which a diagnoser learns.
"""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qosdx.commands.options.snapshots import METHOD_NAMES, ON_SERIES, OWN_METHOD, read_snapshots
from qosdx.core.errors import InputError
from qosdx.terminal import note
from qosdx.vocabulary import MANAGERS

if TYPE_CHECKING:
    from qosdx.diagnosis import Model
    from qosdx.scenarios import Scenario
    from qosdx.scenarios.experiments.entrants import Models
    from qosdx.scenarios.experiments.training import Training

MANAGER_NAMES = f"{', '.join(MANAGERS)}, or one from a plug-in"
_METHOD = (
    f"Train the diagnoser with this method: {METHOD_NAMES}, or {OWN_METHOD}. {ON_SERIES} The "
    "default is auto."
)
_MODEL = "Diagnose with this model from qosdx train, instead of training one now."
_SEVERAL = "Repeat the flag to compare several."


def _learning(flag: str, metavar: str, text: str, **more: Any) -> Any:
    """Return an option that chooses the model of the `diagnosed` manager."""
    panel = "The model of the diagnosed manager"
    return Option(flag, metavar=metavar, help=text, rich_help_panel=panel, **more)


Source = Annotated[
    str,
    Argument(
        metavar="SCENARIO",
        help="Name a bundled scenario (see qosdx scenarios), a TOML file or a SimSo XML file.",
    ),
]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a key of the scenario, as in duration=60s. Repeat the flag for more keys.",
    ),
]
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin",
        metavar="FILE",
        help="Run this Python file, to add its managers, detectors, faults and schedulers. Repeat "
        "the flag for more files.",
    ),
]
Managers = Annotated[
    list[str] | None,
    Option(
        "--manager",
        metavar="NAME",
        help=f"Run this manager: {MANAGER_NAMES}. Repeat the flag for more. By default all run.",
    ),
]
SEEDS = "Run each manager on this many seeds. On one seed, all meet the same load and faults."
FIRST_SEED = "Count the seeds up from this one."
Seeds = Annotated[int, Option("--seeds", min=1, metavar="N", help=SEEDS)]
FirstSeed = Annotated[int, Option("--first-seed", min=0, metavar="N", help=FIRST_SEED)]
History = Annotated[
    int,
    Option(
        "--history",
        min=0,
        metavar="N",
        help="Add the raw readings of the last N monitor periods to each snapshot, as features.",
    ),
]
Jobs = Annotated[
    int,
    Option("--jobs", metavar="N", help="Use this many processes, or one for each core with -1."),
]
Cluster = Annotated[
    str | None,
    Option(
        "--cluster",
        metavar="ADDRESS",
        help="Send the work to the Dask scheduler at this address, instead of to local processes.",
    ),
]
ModelFile = Annotated[Path | None, _learning("--model", "FILE", _MODEL)]
ModelFiles = Annotated[list[Path] | None, _learning("--model", "FILE", f"{_MODEL} {_SEVERAL}")]
Method = Annotated[str | None, _learning("--method", "NAME", _METHOD)]
Methods = Annotated[list[str] | None, _learning("--method", "NAME", f"{_METHOD} {_SEVERAL}")]
TrainTable = Annotated[
    Path | None,
    _learning(
        "--train",
        "PATH",
        "Train on this table of snapshots or folder of incidents, instead of on new episodes.",
    ),
]
TrainEpisodes = Annotated[
    int | None,
    _learning(
        "--episodes",
        "N",
        "Train on this many episodes, which are short runs with an injected fault. The "
        "default is 200.",
        min=1,
    ),
]


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    """Return the value of each key that `--set` changes. Of two for one key, the last counts."""
    from qosdx.scenarios.files.overrides import parse_value, split_setting

    texts: dict[str, str] = {}
    for setting in settings or ():
        key, text = split_setting(setting, "--set")
        if texts.pop(key, text) != text:
            note(f"Warning: --set {key} is given twice, and {text} counts. To try both, sweep.")
        texts[key] = text
    return {key: parse_value(key, text) for key, text in texts.items()}


def parse_grid(vary: list[str]) -> dict[str, list[Any]]:
    """Return the values that `--vary` lists for each key. A key that is repeated gets them all."""
    from qosdx.scenarios.files.overrides import parse_value, split_list, split_setting

    grid: dict[str, list[Any]] = {}
    for setting in vary:
        key, text = split_setting(setting, "--vary")
        grid.setdefault(key, []).extend(parse_value(key, item) for item in split_list(text))
    return grid


def load(source: str, settings: list[str] | None, plugins: list[Path] | None) -> Scenario:
    """Return the scenario that SCENARIO, `--set` and `--plugin` describe."""
    from qosdx.scenarios import load_scenario

    return load_scenario(source, parse_settings(settings), plugins=plugins or ())


def naming(scenario: Scenario) -> dict[str, Any]:
    """Return the keys by which a JSON document says what was simulated."""
    return {"scenario": scenario.name, "changed_settings": scenario.changed}


def inputs_of(scenario: Scenario, vary: dict[str, list[Any]]) -> list[str]:
    """Return the files that the scenario is read from, at any combination of the varied values."""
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
    """Turn the flags that choose the `diagnosed` manager's model into what `compare` takes.

    Args:
        managers: The values of `--manager`, or None for all managers.
        models: The values of `--model`.
        methods: The values of `--method`.
        train: The value of `--train`.
        episodes: The value of `--episodes`.

    Returns:
        None if none of the last four flags is given. Otherwise a stored model, or a `Training` that
        says how to make one, or several of either by name.

    Raises:
        InputError: If the flags contradict each other, or a file cannot be read.
    """
    from qosdx.rms.plan.managers import takes_a_model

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
        short_names = [Path(name).stem for name in sources]
    else:
        sources = _trainings(methods or ["auto"], train, episodes)
        short_names = [method.rpartition(":")[2] for method in sources]
    if len(sources) == 1:
        return next(iter(sources.values()))
    if len(set(short_names)) < len(short_names):
        return sources  # Only the full names tell these apart.
    return dict(zip(short_names, sources.values(), strict=True))


def _trainings(
    methods: list[str], train: Path | None, episodes: int | None
) -> dict[str, Model | Training]:
    """Return how to train each method: on a folder of incidents, on a table, or on new episodes."""
    from qosdx.scenarios.experiments.training import Training

    table, incidents = None, None
    if train and train.is_dir():
        from qosdx.diagnosis import read_incidents

        incidents = read_incidents(train)
    elif train:
        table = read_snapshots(train)
    episodes = episodes or Training.episodes
    return {name: Training(name, table, episodes, incidents) for name in methods}
