"""The tables, heat maps and report of a sweep."""

from pathlib import Path

from qosdx import findings
from qosdx.core.files import write_csv
from qosdx.plots.managers import AXIS_LABELS, heat_maps, lines
from qosdx.reports.comparison import write_provenance
from qosdx.reports.page import Report
from qosdx.scenarios import Scenario, Sweep
from qosdx.scenarios.experiments.paired import baseline_of
from qosdx.scenarios.experiments.sweeps import mixed_versions


def write_report(folder: Path, found: Sweep, scenario: Scenario) -> None:
    keys, means = found.keys, found.means
    report = Report(folder, f"Sweep of {scenario.title}", findings.of_sweep(found, scenario.title))
    if len(found.failures):
        report.section("Failed runs", "These are missing from everything below.")
        report.table("failures", found.failures)
    if len(found.versions) > 1:
        report.section("Read with care", mixed_versions(found.versions))
    averaged = f" Averaged over {', '.join(keys[2:])}." if keys[2:] else ""
    report.section("Lost utility and misses")
    if len(keys) == 1:
        report.figure("lines", lines(found), "Means over the seeds; bands are 95% intervals.")
    for metric in ("utility_lost_pct", "miss_pct"):
        figure = heat_maps(means, keys, metric, AXIS_LABELS[metric])
        report.figure(metric, figure, f"{AXIS_LABELS[metric]}, mean over the seeds.{averaged}")

    baseline, gaps = baseline_of(list(means["manager"])), found.differences
    gaps = gaps[(gaps["baseline"] == baseline) & (gaps["metric"] == "utility_lost_pct")]
    if len(gaps):
        report.section(f"Against {baseline}")
        close = gaps[gaps["manager"] != "none"]  # its differences would drown the others
        figure = heat_maps(close if len(close) else gaps, keys, "difference", "Points", signed=True)
        text = f"Utility lost, less that of {baseline}, in points; negative is better.{averaged}"
        report.figure("differences", figure, text)
        table = gaps.drop(columns=["baseline", "metric"])
        report.table(None, table, "With paired 95% intervals. Every metric: differences.csv.")
    report.section("All means")
    report.table("means", means, "Each run: runs.csv.")
    write_csv(folder / "differences.csv", found.differences)
    write_csv(folder / "runs.csv", found.runs)
    write_provenance(folder, scenario, found.runs)
    report.write()
