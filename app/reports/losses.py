"""The part of a report that shows where the utility went."""

import pandas as pd

from qosdx.plots.losses import stacked_losses
from qosdx.reports.page import Report

_EXPLANATION = (
    "Each job that earned less than it could have is counted once, so the kinds add up to the "
    "whole loss, and so do the causes. The kind levels is what jobs gave up at a lower QoS level, "
    "misses is what came too late, and stale is the time in which periodic data were too old. "
    "A kind that is named after an action is the time for which "
    "that action kept a task down. A useless restart is one that ended no fault. The cause is the "
    "largest fault on the job's node or chain, or healthy if there was none."
)


def add_losses(report: Report, losses: pd.DataFrame, name: str | None = "losses") -> None:
    """Add a table like `Comparison.losses` with its figure, and write it to `name`.csv."""
    if losses.empty:
        return
    report.section("Where the utility went", _EXPLANATION)
    report.figure("losses", stacked_losses(losses), "Each bar is the whole of a manager's loss.")
    report.table(name, losses.reset_index(), "Utility lost, in percent of the best possible.")
