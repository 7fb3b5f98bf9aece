"""The folder of a benchmark on one scenario: a table for a paper in three formats, and a report."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from qosdx import findings
from qosdx.core.files import write_csv, write_text
from qosdx.core.wording import counted
from qosdx.plots.benchmark import against_utility
from qosdx.plots.diagnosis import confusion_matrices
from qosdx.reports.benchmark.tables import Column, worded, write_for_a_paper
from qosdx.reports.comparison import write_provenance
from qosdx.reports.evaluation import add_incidents, add_reliability
from qosdx.reports.losses import add_losses
from qosdx.reports.page import Report
from qosdx.scenarios import Benchmark, Scenario
from qosdx.scenarios.experiments.benchmarking import BASELINES, Standings
from qosdx.scenarios.results.losses import as_document
from qosdx.terminal import jsonable

WHO_IS_WHO = (
    "All met the same inputs and faults, and shared one planner. blind has no diagnosis, "
    "heuristic has untrained rules, and oracle the true cause at once. bound is what even a "
    "manager loses that knows everything and acts for free."
)
SCORES_EXPLAINED = (
    "Located first is how often the faulty part ranked first among all tasks, nodes and links, and "
    "cause right is how often its likeliest fault was the true one. Both are measured on the "
    "series of incidents. Macro-F1 is measured on snapshots, so only a classifier has one. chance "
    "reads no measurement, z-score blames the largest deviation, and cpu-rise the largest rise of "
    "CPU."
)
_OF_DIAGNOSIS = (
    Column("Macro-F1", "macro_f1", ".2f", "macro_f1_{}"),
    Column("Located first", "located_top1", ".2f", "located_top1_{}"),
    Column("Cause right", "cause_right", ".2f", "cause_right_{}"),
    Column("Calibration error", "calibration_error", ".3f"),
    Column("p99 (ms)", "p99_ms", ",.3f"),
    Column("Delay (ms)", "delay_ms", ",.3f"),
)
_IN_THE_LOOP = (
    Column("Utility lost (%)", "utility_lost_pct", ".2f", "utility_lost_{}_pct"),
    Column("Against blind (%)", "against_blind_pct", "+.1f", "against_blind_{}_pct"),
    Column("Misses (%)", "miss_pct", ".2f"),
    Column("Actions", "actions", ",.0f"),
)


def halves(found: Standings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table as text, in two that fit a screen: the diagnosers alone, and in the loop."""
    diagnosers = found.whole_table.drop(index=list(BASELINES))
    return worded(diagnosers, _OF_DIAGNOSIS), worded(found.table, _IN_THE_LOOP)


def document(found: Standings, name: str, changed: dict[str, str]) -> dict[str, Any]:
    """What --json prints, and benchmark.json holds."""
    table, in_the_loop = found.table, found.table.loc[list(BASELINES), "utility_lost_pct":]
    return {
        "scenario": name,
        "changed_settings": changed,
        "split": found.split,
        "methods": table.drop(index=list(BASELINES)).to_dict("index"),
        "baselines": in_the_loop.to_dict("index"),
        "score_baselines": found.scores.drop(index=list(found.delays)).to_dict("index"),
        "delays": found.delays,
        "losses": as_document(found.comparison.losses),
        "differences": found.comparison.differences.to_dict("records"),
        "runs": found.comparison.runs.to_dict("records"),
    }


def write_report(folder: Path, found: Benchmark, scenario: Scenario) -> None:
    finding = findings.of_benchmark(found, scenario.title)
    report = Report(folder, f"Diagnosers on {scenario.title}", finding)
    _add_standings(report, found)
    report.paragraph(
        "For a paper, both are one table in benchmark.csv, benchmark.md and benchmark.tex. "
        + findings.to_repeat(found)
    )
    report.section("What was taken for what", found.evaluation.finding)
    report.figure("confusion", confusion_matrices(found.evaluation), "Each row sums to 100%.")
    add_incidents(report, folder, found.evaluation)
    add_reliability(report, folder, found.evaluation)
    _write_table(folder, found, scenario)
    whole = document(found, scenario.name, scenario.changed)
    write_text(folder / "benchmark.json", json.dumps(jsonable(whole), indent=1))
    write_csv(folder / "latency.csv", found.latency)
    write_csv(folder / "differences.csv", found.comparison.differences)
    write_csv(folder / "runs.csv", found.comparison.runs)
    write_provenance(folder, scenario, found.comparison.runs)
    report.write()


def _add_standings(report: Report, found: Benchmark) -> None:
    of_diagnosis, in_the_loop = halves(found)
    report.section("In the loop", WHO_IS_WHO)
    report.table(None, in_the_loop, "Means over the seeds. Brackets hold 95% intervals.")
    report.figure(
        "utility",
        against_utility(found),
        "Lines and the band are 95% intervals. Lower is better.",
    )
    add_losses(report, found.comparison.losses)
    report.section("As diagnosers", SCORES_EXPLAINED)
    caption = f"After {found.split}. The delay is what one diagnosis cost in simulated time."
    report.table(None, of_diagnosis, caption)


def _write_table(folder: Path, found: Benchmark, scenario: Scenario) -> None:
    table, seeds = found.whole_table, found.comparison.runs["seed"]
    write_csv(folder / "benchmark.csv", table.reset_index().assign(scenario=scenario.title))
    caption = (
        f"{scenario.title}, on {counted(seeds.nunique(), 'seed')} from {seeds.min()}, after "
        f"{found.split}. Brackets hold 95% intervals."
    )
    write_for_a_paper(folder / "benchmark", worded(table, _OF_DIAGNOSIS + _IN_THE_LOOP), caption)
