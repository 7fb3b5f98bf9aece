"""Writes the folder of `qosdx sweep`, which compares managers over a grid of settings."""

from pathlib import Path

from qosdx import findings
from qosdx.core.files import write_csv
from qosdx.plots.managers import heat_maps, lines
from qosdx.reports.comparison import write_provenance
from qosdx.reports.page import Report
from qosdx.scenarios import Scenario, Sweep
from qosdx.scenarios.experiments.paired import baseline_of
from qosdx.scenarios.experiments.sweeps import mixed_versions
from qosdx.vocabulary import DIFFERENCES, UTILITY_LOST, axis_label


def write_report(folder: Path, found: Sweep, scenario: Scenario) -> None:
    """Write `report.html`, its tables and figures, and the data of each run into `folder`."""
    keys, means = found.keys, found.means
    report = Report(folder, f"Sweep of {scenario.title}", findings.of_sweep(found, scenario.title))
    report.explain(means["manager"], UTILITY_LOST)
    if len(found.failures):
        report.section("Failed runs", "These are missing from everything below.")
        report.table("failures", found.failures)
    if len(found.versions) > 1:
        report.section("Read with care", mixed_versions(found.versions))
    # A heat map has room for two keys.
    averaged = f" Averaged over {', '.join(keys[2:])}." if keys[2:] else ""
    report.section("Utility lost and deadline misses")
    if len(keys) == 1:
        report.figure("lines", lines(found), "Means over the seeds; bands are 95% intervals.")
    for metric in ("utility_lost_pct", "miss_pct"):
        figure = heat_maps(means, keys, metric, axis_label(metric))
        report.figure(metric, figure, f"{axis_label(metric)}, mean over the seeds.{averaged}")
    _add_differences(report, found, averaged)
    report.section("All means")
    report.table("means", means, "runs.csv has each run.")
    write_csv(folder / "differences.csv", found.differences)
    write_csv(folder / "runs.csv", found.runs)
    write_provenance(folder, scenario, found.runs)
    report.write()


def _add_differences(report: Report, found: Sweep, averaged: str) -> None:
    """Add each manager's difference from the baseline. `averaged` ends the figure's caption."""
    baseline, gaps = baseline_of(list(found.means["manager"])), found.differences
    gaps = gaps[(gaps["baseline"] == baseline) & (gaps["metric"] == "utility_lost_pct")]
    if gaps.empty:
        return
    report.section(f"Difference from {baseline}", DIFFERENCES)
    # Without a manager, so much more is lost that the other differences would not show.
    managed = gaps[gaps["manager"] != "none"]
    drawn = managed if len(managed) else gaps
    figure = heat_maps(drawn, found.keys, "difference", "Percentage points", signed=True)
    caption = f"The difference from {baseline} in utility lost. Below zero is better.{averaged}"
    report.figure("differences", figure, caption)
    table = findings.with_intervals(gaps, [*found.keys, "manager"], baseline)
    report.table(None, table, "This is the utility lost. differences.csv has every metric.")
