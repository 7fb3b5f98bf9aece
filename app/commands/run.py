"""`qosdx run`: one run of a scenario."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, OutFolder, results_folder
from qosdx.core.errors import InputError
from qosdx.core.units import format_duration
from qosdx.terminal import progress, say, show_frame, show_json, show_losses

if TYPE_CHECKING:
    import pandas as pd

    from qosdx.scenarios import Result, Scenario
    from qosdx.scenarios.results.run_folder import Recipe

_OF_GRAPHS = ["released", "deadline_misses", "deadline_ms", "worst_latency_ms"]
_OF_PERIODIC_CHAINS = ["deadline_ms", "max_reaction_ms", "max_age_ms", "stale_pct"]
_FEW_JOBS = 1500  # a run with no more is traced whole, unasked
_MOST_ROWS = 12
_LIKELY_INPUTS = ("scenario.toml", "snapshots.csv", "model.qosdx")  # among the files of a run
_SOURCE = "A bundled name, a TOML or SimSo XML file, or the folder of an earlier run."
_READINGS = "Also save all that the monitors report, as readings.csv. Needs --out."
_TRACE = "Record single jobs, for a Gantt chart and Perfetto, such as 60s..62s. Needs --out."


def run(
    scenario: Annotated[str, Argument(metavar="SCENARIO", help=_SOURCE)],
    seed: Annotated[
        int | None, Option(min=0, metavar="N", show_default="0", help="Seed of all randomness.")
    ] = None,
    manager: Annotated[
        str | None,
        Option(metavar="M", show_default="the scenario's", help=f"{shared.MANAGER_NAMES}."),
    ] = None,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    trace: Annotated[str | None, Option("--trace-jobs", metavar="FROM..TO", help=_TRACE)] = None,
    readings: Annotated[bool, Option("--readings", help=_READINGS)] = False,
    live: Annotated[bool, Option("--live", help="Watch the cluster as it runs.")] = False,
    speed: Annotated[
        float, Option(min=0.001, metavar="X", help="With --live: simulated seconds per second.")
    ] = 10.0,
    model: shared.ModelFile = None,
    method: shared.Method = None,
    train: shared.TrainTable = None,
    episodes: shared.TrainEpisodes = None,
    jobs: shared.Jobs = -1,
    out: OutFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Run a scenario once."""
    from qosdx.scenarios import Simulation
    from qosdx.scenarios.experiments.entrants import line_up, trained
    from qosdx.scenarios.experiments.workers import Workers

    if readings and out is None:
        raise InputError("--readings writes a file. Add --out DIR.")
    recipe = _recipe(scenario, settings, plugins, manager)
    manager = recipe.scenario.parts.check_name("manager", recipe.manager)
    source = shared.model_source(
        [manager], [model] if model else [], [method] if method else [], train, episodes
    )
    if recipe.model and not (model or method or train or episodes):
        source = recipe.model
    window = _window(trace, out) or recipe.trace or (_whole(recipe.scenario) if out else None)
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


def _recipe(
    source: str, settings: list[str] | None, plugins: list[Path] | None, manager: str | None
) -> Recipe:
    from qosdx.scenarios.files.scenario import bundled_names
    from qosdx.scenarios.results.run_folder import Recipe, load_recipe

    # A bundled name stays one even if results were put in a folder of that name.
    if Path(source).is_dir() and source not in bundled_names():
        return load_recipe(Path(source), shared.parse_settings(settings), plugins or (), manager)
    scenario = shared.load(source, settings, plugins)
    return Recipe(scenario, 0, manager or scenario.file.manager.policy)


def _window(trace: str | None, out: Path | None) -> tuple[str, str] | None:
    if trace is None:
        return None
    start, dots, end = trace.partition("..")
    if not dots:
        raise InputError(f"--trace-jobs {trace}: write FROM..TO, such as 60s..62s.")
    if out is None:
        raise InputError("--trace-jobs writes files. Add --out DIR.")
    return "0s" if start in ("", "0") else start, end


def _whole(scenario: Scenario) -> tuple[str, str] | None:
    from qosdx.scenarios.files.limits import projected_jobs

    duration_ns = scenario.file.duration_ns
    few = projected_jobs(scenario.file, duration_ns) <= _FEW_JOBS
    return ("0s", format_duration(duration_ns)) if few else None


def _document(result: Result) -> dict[str, object]:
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
        # A periodic stage has a row for each of its chains, and this is that of the first.
        "stages": result.stages.drop_duplicates("stage").set_index("stage").to_dict("index"),
        "edges": result.edges.to_dict("records"),
        "incidents": result.incidents.to_dict("records"),
        "windows": result.windows.to_dict("records"),
    }


def _show(result: Result) -> None:
    from qosdx.findings import of_run
    from qosdx.scenarios.results.losses import losses_of_run

    columns = ["task", "released", "completed", "deadline_misses", "worst_response_ms"]
    tasks = result.tasks[[*columns, "utility_lost_pct"]]
    if len(tasks) > _MOST_ROWS:
        say(f"The {_MOST_ROWS} of {len(tasks):,} tasks that lost most:")
        tasks = tasks.nlargest(_MOST_ROWS, "utility_lost_pct")
    show_frame(tasks)
    is_graph = result.chains["communication"] == "trigger"
    _show_chains(result.chains[is_graph], _OF_GRAPHS)
    _show_chains(result.chains[~is_graph], _OF_PERIODIC_CHAINS)
    if len(result.incidents):
        columns = [
            "start_s",
            "cause",
            "target",
            "diagnosis",
            "time_to_detect_s",
            "time_to_recover_s",
        ]
        incidents = result.incidents[columns].head(_MOST_ROWS)
        say()
        if len(result.incidents) > _MOST_ROWS:
            say(f"The first {_MOST_ROWS} of {len(result.incidents):,} faults:")
        show_frame(
            incidents if incidents["diagnosis"].any() else incidents.drop(columns="diagnosis")
        )
    say()
    show_losses(losses_of_run(result))
    say(of_run(result))


def _show_chains(chains: pd.DataFrame, columns: list[str]) -> None:
    if chains.empty:
        return
    say()
    if len(chains) > _MOST_ROWS:
        say(f"The {_MOST_ROWS} of {len(chains):,} chains that lost most:")
    shown = chains.nlargest(_MOST_ROWS, "utility_lost_pct").sort_index()
    show_frame(shown[["chain", *columns, "utility_lost_pct"]])
