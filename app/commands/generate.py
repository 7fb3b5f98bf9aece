"""`qosdx generate`: labelled snapshots from injected faults."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, Seed
from qosdx.core.errors import InputError
from qosdx.core.files import check_output_file, write_csv
from qosdx.core.wording import listed
from qosdx.terminal import note, progress, say, show_json, show_table

if TYPE_CHECKING:
    from qosdx.scenarios import Scenario


def generate(
    scenario: shared.Source,
    out: Annotated[Path, Option(metavar="FILE", help="The table to write: .csv or .csv.gz.")],
    episodes: Annotated[
        int, Option(min=1, metavar="N", help="One fault is injected in each.")
    ] = 200,
    history: shared.History = 0,
    seed: Seed = 0,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B,...", help="Values that the episodes take in turn."),
    ] = None,
    jobs: shared.Jobs = -1,
    cluster: shared.Cluster = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Inject faults, and record a labelled snapshot at each alarm, or of each of its suspects."""
    from qosdx import scenarios

    loaded = shared.load(scenario, settings, plugins)
    if out.suffix.lower() in (".parquet", ".xlsx", ".json"):
        raise InputError(f"{out}: snapshots are written as CSV. End the name in .csv or .csv.gz.")
    grid = shared.parse_grid(vary or [])
    check_output_file(out, force=force, reads=shared.inputs_of(loaded, grid))
    unused = [name for name in loaded.parts.names("fault") if _is_left_out(loaded, name)]
    if unused and "faults.causes" not in grid:
        note(f"Note: no episode injects {listed(unused)}. To learn it, add it to faults.causes.")
    with progress("Episodes") as advance:
        table = scenarios.generate(
            loaded,
            episodes,
            seed=seed,
            history=history,
            vary=grid,
            jobs=jobs,
            cluster=cluster,
            progress=advance,
        )
    write_csv(out, table)
    counts = table["cause"].value_counts().to_dict()
    if json:
        show_json(
            {"table": str(out), "episodes": episodes, "snapshots": len(table), "causes": counts}
        )
        return
    show_table(["cause", "snapshots"], counts.items())
    say(f"Wrote {out}: {len(table):,} snapshots from {episodes:,} episodes.")


def _is_left_out(scenario: Scenario, fault: str) -> bool:
    """Whether a fault comes from a --plugin file, and is not among the scenario's causes."""
    plugin = scenario.parts.added.get(("fault", fault))
    return bool(plugin and not plugin.entry_point) and fault not in scenario.file.faults.causes
