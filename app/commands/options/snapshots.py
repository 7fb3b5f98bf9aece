"""What the commands that learn from a table of snapshots have in common."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qosdx.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

METHOD_NAMES = "knn, weighted-knn, rules, tree, forest, auto, heuristic"
ON_SERIES = "With series- before its name, a classifier reads raw series."

Table = Annotated[
    Path, Argument(metavar="TABLE", help="Snapshots: numeric features, a cause and an episode.")
]
LabelColumn = Annotated[str, Option("--label", metavar="COLUMN", help="The column with the cause.")]
Episode = Annotated[
    str | None,
    Option(
        "--episode",
        metavar="COLUMN",
        help="The column that tells runs apart.",
        show_default="episode",
    ),
]
Ignore = Annotated[
    list[str] | None,
    Option("--ignore", metavar="COLUMN", help="A column that is no feature. Repeat for more."),
]
Methods = Annotated[
    list[str] | None,
    Option("--method", metavar="M", help=f"{METHOD_NAMES} or module:Class. Repeat for more."),
]
K = Annotated[
    int | None,
    Option("--k", min=1, metavar="N", help="Neighbours that vote in kNN.", show_default="9"),
]


def read_snapshots(
    path: Path,
    label: str = "cause",
    episode: str | None = None,
    ignore: Iterable[str] | None = None,
) -> pd.DataFrame:
    """A table whose causes and episodes stay text, and whose errors will name its file."""
    from qosdx.formats.table import read_table

    if path.is_dir():
        raise InputError(
            f"{path} is a folder, and this needs a table of snapshots. A folder of incidents goes "
            "to evaluate, or to the --train of run and compare."
        )
    table = read_table(
        path, text_columns=["cause", "episode", *(ignore or ()), episode or "episode", label]
    )
    table.attrs["source"] = str(path)
    return table


def with_k(methods: Iterable[str], k: int | None) -> dict[str, Any]:
    """The methods by name, the kNN ones set to `k` and left for --seed to seed."""
    from qosdx.diagnosis import KnnDiagnoser

    named: dict[str, Any] = {name: name for name in methods}
    if k is None:
        return named
    if not (neighbourly := named.keys() & {"knn", "weighted-knn"}):
        raise InputError(f"--k {k} is for kNN only. Add --method knn, or drop --k.")
    return named | {
        name: KnnDiagnoser(k, weighted=name != "knn", random_state=None) for name in neighbourly
    }
