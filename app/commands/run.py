"""`qosdx run` simulates a scenario once, or repeats the run that is stored in a folder.

A `Recipe` holds all that decides a run: the scenario, the seed, the manager and its model.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, OutFolder, results_folder
from qosdx.core.errors import InputError
from qosdx.core.units import format_duration
from qosdx.terminal import progress, say, show_frame, show_json, show_legend, show_losses
from qosdx.vocabulary import UTILITY_LOST

if TYPE_CHECKING:
    import pandas as pd

    from qosdx.scenarios import Result, Scenario
    from qosdx.scenarios.results.run_folder import Recipe

# These columns are shown for chains whose stages trigger each other, and for periodic ones.
_OF_GRAPHS = ["released", "deadline_misses", "deadline_ms", "worst_latency_ms"]
_OF_PERIODIC_CHAINS = ["deadline_ms", "max_reaction_ms", "max_age_ms", "stale_pct"]
_OF_TASKS = ["task", "released", "completed", "deadline_misses", "worst_response_ms"]
_OF_FAULTS = ["start_s", "cause", "target", "diagnosis", "time_to_detect_s", "time_to_recover_s"]
_FEW_JOBS = 1500  # With --out, a run of at most this many jobs is traced without --trace-jobs.
_MOST_ROWS = 12  # A table in the terminal has at most this many rows.
# A run's folder has files of these names, and the user's inputs may well have the same names.
_LIKELY_INPUTS = ("scenario.toml", "snapshots.csv", "model.qosdx")

_SOURCE = (
    "Name a bundled scenario (see qosdx scenarios), a TOML file or a SimSo XML file. The folder of "
    "an earlier run repeats that run."
)
_SEED = "Draw all random numbers from this seed. The default is 0, or an earlier run's seed."
_MANAGER = f"Use this manager: {shared.MANAGER_NAMES}. The default is the scenario's."
_TRACE = (
    "Record every job between these simulated times, as in 60s..62s, for a Gantt chart and for "
    f"Perfetto. This needs --out. By default only a run of up to {_FEW_JOBS:,} jobs is recorded."
)
_READINGS = "Also write all that the monitors report to readings.csv. This needs --out."
_LIVE = "Watch the nodes as they run, with each urgent alarm told in plain words."
_SPEED = "With --live, show this many simulated seconds in each real second."


def run(
    scenario: Annotated[str, Argument(metavar="SCENARIO", help=_SOURCE)],
    seed: Annotated[int | None, Option(min=0, metavar="N", help=_SEED)] = None,
    manager: Annotated[str | None, Option(metavar="NAME", help=_MANAGER)] = None,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    trace: Annotated[str | None, Option("--trace-jobs", metavar="TIME..TIME", help=_TRACE)] = None,
    readings: Annotated[bool, Option("--readings", help=_READINGS)] = False,
    live: Annotated[bool, Option("--live", help=_LIVE)] = False,
    speed: Annotated[float, Option(min=0.001, metavar="NUMBER", help=_SPEED)] = 10.0,
    model: shared.ModelFile = None,
    method: shared.Method = None,
    train: shared.TrainTable = None,
    episodes: shared.TrainEpisodes = None,
    jobs: shared.Jobs = -1,
    out: OutFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Simulate a scenario once, under one manager.

    The command prints how each task fared, which faults struck, and how much utility was lost. That
    is the share of the best possible utility that was not earned: a job earns utility if it is on
    time, and more at a higher quality of service (QoS). The same seed gives the same run.

    Example: qosdx run first-look --out first
    """
    from qosdx.scenarios import Simulation
    from qosdx.scenarios.experiments.entrants import line_up, trained
    from qosdx.scenarios.experiments.workers import Workers

    _check_readings(readings, out)
    recipe = _recipe(scenario, settings, plugins, manager)
    manager = recipe.scenario.parts.check_name("manager", recipe.manager)
    models = [model] if model else []
    methods = [method] if method else []
    source = shared.model_source([manager], models, methods, train, episodes)
    if recipe.model and not (model or method or train or episodes):
        source = recipe.model
    window = _window(trace, out) or recipe.trace
    if out and not window:
        window = _whole(recipe.scenario)
    reads = [*recipe.scenario.inputs, model, train]
    with results_folder(out, force, reads=reads, writes=_LIKELY_INPUTS) as folder:
        with progress("Training") as advance:
            entrants = line_up(recipe.scenario, [manager], source)
            [entrant] = trained(entrants, recipe.scenario, Workers(jobs), advance)
        simulation = Simulation(
            recipe.scenario,
            seed=recipe.seed if seed is None else seed,
            manager=manager,
            model=entrant.model,
            trace=window,
            readings=readings or recipe.readings,
        )
        if live:
            from qosdx.live.screen import watch

            watch(simulation, speed)
        with progress("Simulated seconds") as advance:
            result = simulation.finish(advance)
        if folder:
            from qosdx.reports.run import write_report

            write_report(folder, result)
        if json:
            show_json(_document(result))
        else:
            _show(result)


def _check_readings(readings: bool, out: Path | None) -> None:
    if readings and out is None:
        raise InputError("--readings writes a file. Add --out DIR.")


def _recipe(
    source: str, settings: list[str] | None, plugins: list[Path] | None, manager: str | None
) -> Recipe:
    """Return what to run: the run that is stored in a folder, or a scenario with seed 0."""
    from qosdx.scenarios.files.scenario import bundled_names
    from qosdx.scenarios.results.run_folder import Recipe, load_recipe

    # A bundled name stays one even if results were put in a folder of that name.
    if Path(source).is_dir() and source not in bundled_names():
        return load_recipe(Path(source), shared.parse_settings(settings), plugins or (), manager)
    scenario = shared.load(source, settings, plugins)
    return Recipe(scenario, 0, manager or scenario.file.manager.policy)


def _window(trace: str | None, out: Path | None) -> tuple[str, str] | None:
    """Return the start and the end that `--trace-jobs` gives, or None without that flag.

    Raises:
        InputError: If the value is not FROM..TO, or there is no `--out`.
    """
    if trace is None:
        return None
    start, dots, end = trace.partition("..")
    if not dots:
        raise InputError(f"--trace-jobs {trace}: write FROM..TO, such as 60s..62s.")
    if out is None:
        raise InputError("--trace-jobs writes files. Add --out DIR.")
    if start in ("", "0"):
        start = "0s"
    return start, end


def _whole(scenario: Scenario) -> tuple[str, str] | None:
    """Return the whole run as the window to trace, or None if it has too many jobs for that."""
    from qosdx.scenarios.files.limits import projected_jobs

    duration_ns = scenario.file.duration_ns
    few = projected_jobs(scenario.file, duration_ns) <= _FEW_JOBS
    return ("0s", format_duration(duration_ns)) if few else None


def _document(result: Result) -> dict[str, object]:
    """Return what `--json` prints."""
    from qosdx.scenarios.results.losses import SPLITS, split_by

    return {
        "scenario": result.name,
        "changed_settings": result.origin.scenario.changed if result.origin else {},
        "seed": result.seed,
        "manager": result.manager,
        "totals": result.totals,
        "losses": {f"by_{split}": split_by(result.losses, split) for split in SPLITS},
        "tasks": result.tasks.set_index("task").to_dict("index"),
        "nodes": result.nodes.set_index("node").to_dict("index"),
        "chains": result.chains.set_index("chain").to_dict("index"),
        # A periodic stage has a row for each of its chains. Only the first of those is given.
        "stages": result.stages.drop_duplicates("stage").set_index("stage").to_dict("index"),
        "edges": result.edges.to_dict("records"),
        "incidents": result.incidents.to_dict("records"),
        "windows": result.windows.to_dict("records"),
    }


def _show(result: Result) -> None:
    """Print a run's tasks, chains, faults and losses, and then its finding."""
    from qosdx.findings import of_run
    from qosdx.scenarios.results.losses import losses_of_run

    tasks = result.tasks[[*_OF_TASKS, "utility_lost_pct"]]
    if len(tasks) > _MOST_ROWS:
        say(f"The {_MOST_ROWS} of {len(tasks):,} tasks that lost most:")
        tasks = tasks.nlargest(_MOST_ROWS, "utility_lost_pct")
    else:
        say("The jobs of each task:")
    show_frame(tasks)
    is_graph = result.chains["communication"] == "trigger"
    _show_chains(result.chains[is_graph], _OF_GRAPHS)
    _show_chains(result.chains[~is_graph], _OF_PERIODIC_CHAINS)
    _show_faults(result.incidents)
    say()
    show_losses(losses_of_run(result))
    show_legend([result.manager], UTILITY_LOST)
    say(of_run(result))


def _show_faults(incidents: pd.DataFrame) -> None:
    if incidents.empty:
        return
    say()
    if len(incidents) > _MOST_ROWS:
        say(f"The first {_MOST_ROWS} of {len(incidents):,} faults:")
    else:
        say("The faults:")
    shown = incidents[_OF_FAULTS].head(_MOST_ROWS)
    if not shown["diagnosis"].any():
        shown = shown.drop(columns="diagnosis")
    show_frame(shown)


def _show_chains(chains: pd.DataFrame, columns: list[str]) -> None:
    if chains.empty:
        return
    say()
    if len(chains) > _MOST_ROWS:
        say(f"The {_MOST_ROWS} of {len(chains):,} chains that lost most:")
    shown = chains.nlargest(_MOST_ROWS, "utility_lost_pct").sort_index()
    show_frame(shown[["chain", *columns, "utility_lost_pct"]])
