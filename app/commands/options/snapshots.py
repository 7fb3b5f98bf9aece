"""The flags and helpers of the commands that learn from a table of snapshots.

A *snapshot* is one row of numeric features, recorded at an alarm and labelled with its true cause.
An *episode* is the short run, with one injected fault, that the row comes from.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qosdx.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

METHOD_NAMES = "knn, weighted-knn, rules, tree, forest, auto, heuristic"
OWN_METHOD = "your own class or function as module:name"
ON_SERIES = "A classifier with series- before its name reads raw time series instead of snapshots."
UNKNOWN_RATE = 'About this percentage of the snapshots of known causes then get "unknown" too.'

Table = Annotated[
    Path,
    Argument(
        metavar="TABLE",
        help="Read the snapshots from this file, which has numeric features, a cause and an "
        "episode in each row. qosdx generate writes such a file.",
    ),
]
LabelColumn = Annotated[
    str, Option("--label", metavar="COLUMN", help="Read each row's true cause from this column.")
]
Episode = Annotated[
    str | None,
    Option(
        "--episode",
        metavar="COLUMN",
        help="Read from this column which run each row comes from, so that no run is used for "
        "both training and testing. The default is the column episode.",
    ),
]
Ignore = Annotated[
    list[str] | None,
    Option(
        "--ignore",
        metavar="COLUMN",
        help="Do not use this column as a feature. Repeat the flag for more columns.",
    ),
]
K = Annotated[
    int | None,
    Option(
        "--k",
        min=1,
        metavar="N",
        help="Let this many neighbours vote in knn and weighted-knn. The default is 9.",
    ),
]


def methods_flag(verb: str, more: str) -> Any:
    """Return the option `--method` of a command that takes several methods.

    Args:
        verb: What the command does with a method, such as "Score".
        more: The last sentences of the help, which name the default.
    """
    text = f"{verb} this method: {METHOD_NAMES}, or {OWN_METHOD}. Repeat the flag for more. {more}"
    return Option("--method", metavar="NAME", help=text)


def read_snapshots(
    path: Path,
    label: str = "cause",
    episode: str | None = None,
    ignore: Iterable[str] | None = None,
) -> pd.DataFrame:
    """Return a table of snapshots, whose causes and episodes stay text even if they look numeric.

    The table remembers its file, so that later errors can name it.

    Args:
        path: The file to read.
        label: The column of true causes.
        episode: The column of episodes, or None for "episode".
        ignore: Columns that are no features.

    Raises:
        InputError: If the path is a folder, or the file cannot be read as a table.
    """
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
    """Return each method by its name, with `--k` applied to the kNN methods.

    A kNN method becomes a diagnoser without a seed of its own, so that `--seed` seeds it. Every
    other method stays a name.

    Raises:
        InputError: If `k` is given, and no method is a kNN.
    """
    from qosdx.diagnosis import KnnDiagnoser

    named: dict[str, Any] = {name: name for name in methods}
    if k is None:
        return named
    knn_names = named.keys() & {"knn", "weighted-knn"}
    if not knn_names:
        raise InputError(f"--k {k} is for kNN only. Add --method knn, or drop --k.")
    for name in knn_names:
        named[name] = KnnDiagnoser(k, weighted=name != "knn", random_state=None)
    return named
