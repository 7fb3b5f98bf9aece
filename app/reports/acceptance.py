"""Writes the folder of `qosdx check` on many random task sets."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from qosdx import findings
from qosdx.core.files import write_text
from qosdx.plots.acceptance import acceptance
from qosdx.reports.page import Report
from qosdx.scenarios import Scenario


def write_report(
    folder: Path, shares: pd.DataFrame, keys: Sequence[str], scenario: Scenario
) -> None:
    """Write `report.html`, its table and its figure into `folder`.

    Args:
        folder: Where the files go.
        shares: The table of `check_many`, with the share of schedulable sets at each setting.
        keys: The scenario keys that were varied. Without any, there is no figure.
        scenario: The scenario from which the task sets were drawn.
    """
    finding = findings.of_many_checks(scenario.title, shares)
    report = Report(folder, f"Schedulability of {scenario.title}", finding)
    if keys:
        caption = "Every point has the same seeds. Bands are 95% intervals (Wilson)."
        report.figure("schedulability", acceptance(shares, keys), caption)
    report.table("schedulability", shares, "A task set gets the worst verdict of its nodes.")
    write_text(folder / "scenario.toml", scenario.to_toml(defaults=True))
    report.write()
