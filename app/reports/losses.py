"""The section of a report that shows where the utility went."""

import pandas as pd

from qosdx.plots.losses import stacked_losses
from qosdx.reports.page import Report
from qosdx.vocabulary import LOSS_SPLITS, loss_in_words

_EXPLANATION = (
    "The lost utility is split in two ways, and each adds up to the whole loss. The first says how "
    "it was lost: jobs ran at a lower QoS level, came too late, or did not run while their task "
    "was down. The second blames the largest fault on the job's node or chain, if there was one."
)


def add_losses(report: Report, losses: pd.DataFrame, name: str | None = "losses") -> None:
    """Add a figure and two tables of the lost utility, unless nothing was lost.

    Args:
        report: The page to add to.
        losses: A table like `Comparison.losses`, with a column for each manager.
        name: The stem of a CSV file for that table, or None to write no file.
    """
    if losses.empty:
        return
    report.section("Where the utility went", _EXPLANATION)
    report.figure("losses", stacked_losses(losses), "Each bar is the whole of a manager's loss.")
    caption = "Utility lost (%)."
    if name is not None:
        report.data(name, losses.reset_index())
        caption += f" Data: {name}.csv"
    for split, title in LOSS_SPLITS.items():
        parts = losses.loc[split]
        words = pd.Index([loss_in_words(split, part) for part in parts.index], name=title)
        report.table(None, parts.set_axis(words).reset_index(), caption)
