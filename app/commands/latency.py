"""`qosdx latency` measures the time to diagnose one snapshot, at several sizes of training set."""

from typing import Annotated

from typer import Option

from qosdx.commands.options.common import Force, Json, OutFolder, Seed, results_folder
from qosdx.commands.options.snapshots import (
    Episode,
    Ignore,
    K,
    LabelColumn,
    Table,
    methods_flag,
    read_snapshots,
    with_k,
)
from qosdx.terminal import progress, say, show_frame, show_json, show_legend

_MOST = 10**7
_METHODS = "The default is knn, weighted-knn, rules, tree and forest."
_SIZE = (
    "Train on this many snapshots. If the table has fewer, its rows are repeated with noise. "
    "Repeat the flag for more sizes. The default is 100, 1000 and so on, up to the table's size."
)
_QUERIES = "Time this many diagnoses for each method and size."
_COLUMNS = ["method", "records", "p50_ms", "p99_ms", "max_ms", "explained_p99_ms", "train_s"]


def latency(
    table: Table,
    method: Annotated[list[str] | None, methods_flag("Time", _METHODS)] = None,
    size: Annotated[
        list[int] | None, Option("--size", min=1, max=_MOST, metavar="N", help=_SIZE)
    ] = None,
    queries: Annotated[
        int, Option("--queries", min=1, max=_MOST, metavar="N", help=_QUERIES)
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
    """Measure how long each method takes to diagnose one snapshot.

    Each method is trained on sets of growing size, and then diagnoses snapshots one at a time, on
    one thread. The times are real times in milliseconds, and include the scaling of the features.

    Example: qosdx latency snapshots.csv --method knn --method tree
    """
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
        # A method's own figures are those of its largest training set.
        methods = {name: {**sizes[-1], "sizes": sizes} for name, sizes in by_method.items()}
        show_json({"queries": queries, "methods": methods})
        return
    show_frame(times[_COLUMNS].round(4))
    say()
    show_legend(times["method"])
    say(conditions(times, queries))
