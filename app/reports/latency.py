"""Writes the folder of `qosdx latency`."""

from pathlib import Path

import pandas as pd

from qosdx.diagnosis.evaluation.timing import conditions
from qosdx.plots.latency import latency_by_size
from qosdx.reports.page import Report


def write_report(folder: Path, times: pd.DataFrame, queries: int, table_name: str) -> None:
    """Write `report.html`, its table and its figures into `folder`.

    Args:
        folder: Where the files go.
        times: The table of `measure_latency`.
        queries: The number of snapshots that were timed for each of its rows.
        table_name: The name of the user's table of snapshots.
    """
    records = times["records"].max()
    largest = times[times["records"] == records].sort_values("p99_ms")
    limits = [f"{row.p99_ms:.2g} ms with {row.method}" for row in largest.itertuples()]
    finding = (
        f"After training on {records:,} snapshots, 99% of the diagnoses take at most "
        f"{', '.join(limits)}."
    )
    report = Report(folder, f"Diagnosis latency on {table_name}", finding)
    report.explain(times["method"])
    report.paragraph(conditions(times, queries))
    report.figure("latency", latency_by_size(times), "The time to name the cause alone.")
    caption = "The time to name the cause with a confidence and a reason, as the manager asks."
    report.figure("latency_explained", latency_by_size(times, explained=True), caption)
    report.table("latency", times, "Every measurement.")
    report.write()
