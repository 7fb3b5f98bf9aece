"""`qosdx compare` and `sweep`: managers on paired seeds, once or over a grid."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, OutFolder, results_folder
from qosdx.core.files import check_folder_spares, locked
from qosdx.terminal import note, progress, say, show_frame, show_json, show_losses

MANAGER_COLUMNS = ["manager", "utility_lost_pct", "miss_pct", "actions", "candidates_per_alarm"]
_LIKELY_INPUTS = ("scenario.toml", "runs.csv", "means.csv")  # among the files of the report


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
    """Compare managers on paired seeds, with intervals on the differences."""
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
        show_frame(
            found.means[[*MANAGER_COLUMNS, "diagnosis_accuracy", "hard_failures", "energy_kj"]]
        )
        if len(found.means) > 1:
            say()
            show_frame(findings.against_baseline(found, ["utility_lost_pct", "miss_pct"]))
        say()
        show_losses(found.losses)
        say(findings.of_comparison(found, loaded.title))


def sweep(
    scenario: shared.Source,
    vary: Annotated[
        list[str], Option(metavar="KEY=A,B,...", help="A key and its values. Repeat for a grid.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Results; repeat the command to resume.")],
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
    """Compare managers over a grid of settings. Interrupted, it resumes."""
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
    # The journal has shown that the folder is this sweep's.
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
        say(findings.of_sweep(found, loaded.title))
    if len(found.failures):
        note(
            f"{len(found.failures):,} runs failed, the first with {found.failures['error'][0]}\n"
            f"They are listed in {out / 'failures.csv'}. Repeat the command to try them again."
        )
        raise Exit(1)
