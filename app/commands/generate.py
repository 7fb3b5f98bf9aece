"""`qosdx generate`: labelled snapshots from injected faults."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, Seed
from qosdx.core.errors import InputError
from qosdx.core.files import check_output_file, write_csv
from qosdx.terminal import progress, say, show_json, show_table


def generate(
    scenario: shared.Source,
    out: Annotated[Path, Option(metavar="FILE", help="The table to write: .csv or .csv.gz.")],
    episodes: Annotated[
        int, Option(min=1, metavar="N", help="One fault is injected in each.")
    ] = 200,
    seed: Seed = 0,
    settings: shared.Settings = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B,...", help="Values that the episodes take in turn."),
    ] = None,
    jobs: shared.Jobs = -1,
    cluster: shared.Cluster = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Inject faults, and record a labelled snapshot at each alarm."""
    from qosdx import scenarios

    loaded = shared.load(scenario, settings)
    if out.suffix.lower() in (".parquet", ".xlsx", ".json"):
        raise InputError(f"{out}: snapshots are written as CSV. End the name in .csv or .csv.gz.")
    grid = shared.parse_grid(vary or [])
    check_output_file(out, force=force, reads=shared.inputs_of(loaded, grid))
    with progress("Episodes") as advance:
        table = scenarios.generate(
            loaded,
            episodes,
            seed=seed,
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
