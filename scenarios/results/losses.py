"""The tables of where the utility went, for one run and for many.

A run's lost utility has two *splits*: by the "kind" of loss, such as missed deadlines or lower
levels, and by the "cause" of the fault that is to blame. The *parts* of either split add up to the
run's `utility_lost_pct`.
"""

from collections.abc import Mapping
from math import nan

import pandas as pd

from qosdx.scenarios.results.records import LossRecord, table
from qosdx.scenarios.results.result import Result
from qosdx.scenarios.wiring.labels import cause_of
from qosdx.scenarios.wiring.ledger import Ledger
from qosdx.sim.faults.fault import Injection

SPLITS = ("kind", "cause")


def loss_table(ledger: Ledger, incidents: Mapping[Injection, int], best_ns: float) -> pd.DataFrame:
    """Return a `LossRecord` for each kind of loss and each incident that cost some utility.

    Args:
        ledger: The run's accounts of lost utility.
        incidents: The number of each fault.
        best_ns: The most that the run could have earned, of which each loss is a percentage.
    """
    rows = []
    for (kind, fault), part_ns in ledger.lost_ns().items():
        if part_ns:
            incident = incidents[fault] if fault else nan
            rows.append(LossRecord(kind, cause_of(fault), incident, 100 * part_ns / best_ns))
    return table(LossRecord, rows)


def split_by(losses: pd.DataFrame, split: str) -> dict[str, float]:
    """Return a run's lost utility in percent for each "kind" or each "cause", the largest first."""
    sums: dict[str, float] = {}
    for part, lost_pct in zip(losses[split].tolist(), losses["lost_pct"].tolist(), strict=True):
        sums[part] = sums.get(part, 0.0) + lost_pct
    return dict(sorted(sums.items(), key=lambda item: -item[1]))


def as_columns(losses: pd.DataFrame) -> dict[str, float]:
    """Return both splits of a run's loss under the names of columns, like "lost_by_kind.levels"."""
    return {
        f"lost_by_{split}.{part}": lost_pct
        for split in SPLITS
        for part, lost_pct in split_by(losses, split).items()
    }


def with_zeros(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a table of runs with 0 in each `lost_by_*` column in which a run lost nothing.

    Those columns come last, in alphabetical order. A run without a ledger of losses keeps NaN in
    them.
    """
    parts = sorted(name for name in runs if name.startswith("lost_by_"))
    # The lower bound has no ledger, and neither has a run that an earlier version has stored.
    lost_nothing = runs["released"].notna() & (runs["utility_lost_pct"] == 0)
    has_ledger = runs[parts].notna().any(axis=1) | lost_nothing
    filled = runs[parts].fillna(0.0).where(has_ledger, nan, axis=0)
    return pd.concat([runs.drop(columns=parts), filled], axis=1)


def mean_losses(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each manager's mean loss in parts, from a table of runs.

    Returns:
        A table with a column for each manager. Its index has the levels `by`, which is "kind" or
        "cause", and `part`. The kinds come first, and within each split the largest part.
    """
    columns = [name for name in runs if name.startswith("lost_by_")]
    means = runs.groupby("manager", sort=False)[columns].mean().dropna(how="all").T
    largest_first = means.sum(axis=1).sort_values(ascending=False, kind="stable").index
    names = {}
    for split in SPLITS:
        prefix = f"lost_by_{split}."
        for name in largest_first:
            if name.startswith(prefix):
                names[name] = split, name.removeprefix(prefix)
    index = pd.MultiIndex.from_tuples(list(names.values()), names=["by", "part"])
    return means.loc[list(names)].set_axis(index).rename_axis(columns=None)


def losses_of_run(result: Result) -> pd.DataFrame:
    """Return one run's loss in the form of `mean_losses`."""
    return mean_losses(pd.DataFrame([{"manager": result.manager, **as_columns(result.losses)}]))


def as_document(losses: pd.DataFrame) -> dict[str, dict[str, dict[str, float]]]:
    """Return a table of `mean_losses` for JSON: {manager: {"by_kind": ..., "by_cause": ...}}."""
    document: dict[str, dict[str, dict[str, float]]] = {}
    for manager, own in losses.to_dict().items():
        document[manager] = {}
        for split in SPLITS:
            parts = {part: lost for (by, part), lost in own.items() if by == split}
            document[manager][f"by_{split}"] = parts
    return document
