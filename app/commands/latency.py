"""`qosdx latency`: the time to diagnose one snapshot, against training size."""

from typing import Annotated

from typer import Option

from qosdx.commands.options.common import Force, Json, OutFolder, Seed, results_folder
from qosdx.commands.options.snapshots import (
    Episode,
    Ignore,
    K,
    LabelColumn,
    Methods,
    Table,
    read_snapshots,
    with_k,
)
from qosdx.terminal import progress, say, show_json, show_table

_MOST = 10**7
_SIZE = "Training records; beyond the table, its rows are jittered. Repeat for more."


def latency(
    table: Table,
    method: Methods = None,
    size: Annotated[
        list[int] | None,
        Option("--size", min=1, max=_MOST, metavar="N", help=_SIZE, show_default="100, 1000, ..."),
    ] = None,
    queries: Annotated[
        int,
        Option("--queries", min=1, max=_MOST, metavar="N", help="Snapshots timed at each size."),
    ] = 1000,
    k: K = None,
    label: LabelColumn = "cause",
    episode: Episode = None,
    ignore: Ignore = None,
    seed: Seed = 0,
    out: OutFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Time the diagnosis of one snapshot, scaling included, against training size."""
    from qosdx.diagnosis.evaluation.timing import conditions, measure_latency
    from qosdx.diagnosis.methods import LEARNERS

    with results_folder(out, force, reads=[table]) as folder:
        with progress("Timing") as advance:
            times = measure_latency(
                read_snapshots(table, label, episode, ignore),
                with_k(method or LEARNERS, k),
                sizes=size or (),
                queries=queries,
                seed=seed,
                label=label,
                episode=episode,
                ignore=ignore or (),
                progress=advance,
            )
        if folder is not None:
            from qosdx.reports.latency import write_report

            write_report(folder, times, queries, table.name)
    if json:
        by_method = {
            name: points.drop(columns="method").to_dict("records")
            for name, points in times.groupby("method", sort=False)
        }
        methods = {name: {**sizes[-1], "sizes": sizes} for name, sizes in by_method.items()}
        show_json({"queries": queries, "methods": methods})
        return
    shown = times[
        ["method", "records", "p50_ms", "p99_ms", "max_ms", "explained_p99_ms", "train_s"]
    ]
    show_table([name.replace("_", " ") for name in shown], shown.round(4).itertuples(index=False))
    say(f"\n{conditions(times, queries)}")
