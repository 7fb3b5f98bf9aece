"""The report of `qosdx latency`."""

from pathlib import Path

import pandas as pd

from qosdx.diagnosis.evaluation.timing import conditions
from qosdx.plots.latency import latency_by_size
from qosdx.reports.page import Report


def write_report(folder: Path, times: pd.DataFrame, queries: int, table_name: str) -> None:
    """Write report.html, its table and its figures into `folder`."""
    records = times["records"].max()
    largest = times[times["records"] == records].sort_values("p99_ms")
    ranking = ", ".join(f"{row.p99_ms:.2g} ms with {row.method}" for row in largest.itertuples())
    finding = f"At {records:,} training records, 99% of snapshots get their cause within {ranking}."
    report = Report(folder, f"Diagnosis latency on {table_name}", finding)
    report.paragraph(conditions(times, queries))
    report.figure("latency", latency_by_size(times), "The cause alone.")
    caption = "With a confidence and a reason, as the manager asks for it."
    report.figure("latency_explained", latency_by_size(times, explained=True), caption)
    report.table("latency", times, "Every measurement.")
    report.write()
