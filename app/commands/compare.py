"""`qosdx compare` and `qosdx sweep` run several managers, once or over a grid of settings.

The seeds are *paired*: on each seed, all managers meet the same load and the same faults.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, OutFolder, results_folder
from qosdx.core.files import check_folder_spares, locked
from qosdx.terminal import note, progress, say, show_frame, show_json, show_legend, show_losses
from qosdx.vocabulary import DIFFERENCES, UTILITY_LOST

if TYPE_CHECKING:
    from qosdx.scenarios import Comparison, Sweep

MANAGER_COLUMNS = ["manager", "utility_lost_pct", "miss_pct", "actions", "candidates_per_alarm"]
# The report has files of these names, and the user's inputs may well have the same names.
_LIKELY_INPUTS = ("scenario.toml", "runs.csv", "means.csv")
_VARY = (
    "Try each of these values of a scenario key. Repeat the flag for every combination of several "
    "keys."
)
_SWEEP_OUT = "Keep the finished runs in this folder, and write the report there."


def compare(
    scenario: shared.Source,
    managers: shared.Managers = None,
    seeds: shared.Seeds = 10,
    first_seed: shared.FirstSeed = 1000,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    models: shared.ModelFiles = None,
    methods: shared.Methods = None,
    train: shared.TrainTable = None,
    episodes: shared.TrainEpisodes = None,
    jobs: shared.Jobs = -1,
    cluster: shared.Cluster = None,
    out: OutFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Compare managers by the utility that they lose, on the same load and faults.

    Each manager runs the scenario on the same seeds. The command prints each manager's means, and
    its difference from the baseline with a 95% interval. The baseline is blind, or the first
    manager if blind is not among them.

    Example: qosdx compare first-look --manager none --manager blind --seeds 5
    """
    from qosdx import findings, scenarios
    from qosdx.scenarios.results.losses import as_document

    loaded, names = shared.load(scenario, settings, plugins), managers or None
    source = shared.model_source(names, models, methods, train, episodes)
    reads = [*loaded.inputs, *(models or ()), train]
    with results_folder(out, force, reads=reads, writes=_LIKELY_INPUTS) as folder:
        with progress("Runs") as advance:
            found = scenarios.compare(
                loaded,
                names,
                seeds=seeds,
                first_seed=first_seed,
                model=source,
                jobs=jobs,
                cluster=cluster,
                progress=advance,
            )
        if folder:
            from qosdx.reports.comparison import write_report

            write_report(folder, found, loaded)
        if json:
            show_json(
                {
                    **shared.naming(loaded),
                    "managers": found.means.set_index("manager").to_dict("index"),
                    "losses": as_document(found.losses),
                    "differences": found.differences.to_dict("records"),
                    "runs": found.runs.to_dict("records"),
                }
            )
            return
        _show_comparison(found)
        say(findings.of_comparison(found, loaded.title))


def _show_comparison(found: "Comparison") -> None:
    """Print the managers' means, their differences from the baseline, and their losses."""
    from qosdx.findings import against_baseline

    show_frame(found.means[[*MANAGER_COLUMNS, "diagnosis_accuracy", "hard_failures", "energy_kj"]])
    say()
    explanations = [UTILITY_LOST]
    if len(found.means) > 1:
        show_frame(against_baseline(found, ["utility_lost_pct", "miss_pct"]))
        say()
        explanations.append(DIFFERENCES)
    show_losses(found.losses)
    show_legend(found.means["manager"], *explanations)


def sweep(
    scenario: shared.Source,
    vary: Annotated[list[str], Option(metavar="KEY=A,B,...", help=_VARY)],
    out: Annotated[Path, Option(metavar="DIR", help=_SWEEP_OUT)],
    managers: shared.Managers = None,
    seeds: shared.Seeds = 10,
    first_seed: shared.FirstSeed = 1000,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    models: shared.ModelFiles = None,
    methods: shared.Methods = None,
    train: shared.TrainTable = None,
    episodes: shared.TrainEpisodes = None,
    jobs: shared.Jobs = -1,
    cluster: shared.Cluster = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Compare managers at each combination of some settings.

    This is qosdx compare, repeated for each value that --vary lists. Every finished run is kept.
    Repeat the command to resume after an interruption, or to add seeds, values or managers.

    Example: qosdx sweep first-look --vary workload.scale=1,1.3 --manager blind --out grid
    """
    from qosdx import findings, scenarios
    from qosdx.reports.sweep import write_report

    loaded, names = shared.load(scenario, settings, plugins), managers or None
    grid = shared.parse_grid(vary)
    reads = [*shared.inputs_of(loaded, grid), *(models or ()), train]
    check_folder_spares(
        out, reads, (*_LIKELY_INPUTS, "failures.csv", "sweep.json", "journal.jsonl")
    )
    with progress("Runs") as advance:
        found = scenarios.sweep(
            loaded,
            grid,
            out,
            names,
            seeds=seeds,
            first_seed=first_seed,
            model=shared.model_source(names, models, methods, train, episodes),
            jobs=jobs,
            cluster=cluster,
            force=force,
            progress=advance,
        )
    if found.resumed:
        note(f"Resumed: {found.resumed:,} runs were finished already.")
    # `scenarios.sweep` has checked that the folder is this sweep's, so its report is replaced.
    with locked(out), results_folder(out, force=True, reads=reads) as folder:
        assert folder is not None
        write_report(folder, found, loaded)
    if json:
        tables = ("means", "differences", "runs", "failures")
        records = {name: getattr(found, name).to_dict("records") for name in tables}
        facts = {name: getattr(found, name) for name in ("keys", "resumed", "versions")}
        show_json({**shared.naming(loaded), **facts, **records})
    else:
        show_frame(found.means[[*found.keys, *MANAGER_COLUMNS]])
        say()
        show_legend(found.means["manager"], UTILITY_LOST)
        say(findings.of_sweep(found, loaded.title))
    _end_if_runs_failed(found, out)


def _end_if_runs_failed(found: "Sweep", out: Path) -> None:
    if found.failures.empty:
        return
    first_error = found.failures["error"][0]
    note(
        f"{len(found.failures):,} runs failed, the first with {first_error}\n"
        f"They are listed in {out / 'failures.csv'}. Repeat the command to try them again."
    )
    raise Exit(1)
