"""`qosdx check` says whether a scenario is schedulable, or how many of its random task sets are."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, OutFolder, Seed, results_folder
from qosdx.terminal import progress, say, show_frame, show_json

if TYPE_CHECKING:
    from qosdx.scenarios import Scenario

_MOST_ROWS = 40  # A table in the terminal has at most this many rows.
_USUAL_SETS = 100  # This many task sets give a share to within 10 percentage points.
_VARY = (
    "Check many task sets at each of these values of a scenario key. Repeat the flag for every "
    "combination of several keys."
)
_SEEDS = (
    "Check this many random task sets, from --seed on. With --vary or --out the default is 100, if "
    "the scenario draws its tasks at random. Otherwise it is 1."
)


def check(
    scenario: shared.Source,
    seed: Seed = 0,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    vary: Annotated[list[str] | None, Option(metavar="KEY=A,B,...", help=_VARY)] = None,
    seeds: Annotated[int | None, Option(min=1, metavar="N", help=_SEEDS)] = None,
    jobs: shared.Jobs = -1,
    out: OutFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Validate a scenario, and say whether it is schedulable, without running it.

    Each node and each chain of tasks is analysed, and is called schedulable, unschedulable or not
    proven. The analysis leaves out faults and the manager's actions. With --vary, --seeds or --out,
    the command gives the share of random task sets that are schedulable.

    Example: qosdx check edf-vs-rm
    """
    from qosdx.findings import of_many_checks
    from qosdx.scenarios import check_many

    loaded = shared.load(scenario, settings, plugins)
    if not (vary or seeds or out):
        _check_one(loaded, seed, json)
        return
    grid = shared.parse_grid(vary or [])
    sets = seeds or (_USUAL_SETS if loaded.file.taskset else 1)
    reads = shared.inputs_of(loaded, grid)
    with results_folder(out, force, reads=reads, writes=["scenario.toml"]) as folder:
        with progress("Settings") as advance:
            shares = check_many(
                loaded, grid, seeds=sets, first_seed=seed, jobs=jobs, progress=advance
            )
        if folder:
            from qosdx.reports.acceptance import write_report

            write_report(folder, shares, list(grid), loaded)
        if json:
            records = shares.to_dict("records")
            show_json({**shared.naming(loaded), "keys": [*grid], "shares": records})
            return
        show_frame(shares)
        say()
        say(of_many_checks(loaded.title, shares))


def _check_one(loaded: Scenario, seed: int, json: bool) -> None:
    """Print the verdicts on the nodes, tasks and chains of the one task set that `seed` gives."""
    import pandas as pd

    from qosdx.findings import of_check
    from qosdx.scenarios import schedulability as verdicts
    from qosdx.scenarios.files.limits import projected_jobs

    found = verdicts.verdicts(loaded, seed)
    nodes, tasks, chains = map(pd.DataFrame, found)
    jobs = round(projected_jobs(loaded.file, loaded.file.duration_ns))
    verdict, left_out = found.overall, verdicts.caveats(loaded)
    if json:
        tables = {
            "nodes": nodes.set_index("node").to_dict("index"),
            "tasks": tasks.to_dict("records"),
            "chains": chains.set_index("chain").to_dict("index") if len(chains) else {},
        }
        facts = {"verdict": verdict, "left_out": left_out, "projected_jobs": jobs}
        show_json({**shared.naming(loaded), **facts, **tables})
        return
    show_frame(nodes if len(nodes) <= _MOST_ROWS else nodes.nlargest(_MOST_ROWS, "cpu_pct"))
    if len(tasks) <= _MOST_ROWS and tasks["response_bound_ms"].notna().any():
        say()
        show_frame(tasks)
        if tasks["response_bound_ms"].isna().any():
            say("A dash means that the analysis gives no bound for that task.")
    if len(chains):
        say()
        hidden = [] if loaded.file.network else ["busiest_link", "link_pct"]
        show_frame(chains.head(_MOST_ROWS).drop(columns=hidden))
        if any(chain.is_periodic for chain in loaded.file.chains):
            say("For periodic stages, the latency is the largest data age and reaction time.")
    say()
    say(of_check(loaded.title, nodes, chains, jobs, left_out))
