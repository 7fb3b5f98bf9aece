"""Writes the folder of a benchmark on one scenario: a report, and a table for a paper.

Each method is judged twice. *As a diagnoser*, it is scored on faults that it has not seen. *In the
loop*, it gives its diagnoses to a manager, and is scored by the utility that the manager loses. The
results also have a row `bound`, with the least that any manager can lose. That is no manager, so it
is shown as a sentence and not as a row.
"""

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
from qosdx.vocabulary import DIFFERENCES, MACRO_F1, RANKING, UTILITY_LOST, legend

AS_DIAGNOSERS = "The methods as diagnosers"
IN_THE_LOOP = "The methods in use by a manager"
BRACKETS = "Brackets hold 95% intervals."
SAME_CONDITIONS = (
    "Each method gave its diagnoses to the same planner, which blind and oracle use too. All met "
    "the same load and faults."
)
SCORES_EXPLAINED = (
    f"{RANKING} {MACRO_F1} Both of those are measured on snapshots, so a method that reads only "
    "time series has neither."
)
_OF_DIAGNOSIS = (
    Column("macro_f1", ".2f", "macro_f1_{}"),
    Column("located_top1", ".2f", "located_top1_{}"),
    Column("cause_right", ".2f", "cause_right_{}"),
    Column("calibration_error", ".3f"),
    Column("p99_ms", ",.3f"),
    Column("delay_ms", ",.3f"),
)
_IN_THE_LOOP = (
    Column("utility_lost_pct", ".2f", "utility_lost_{}_pct"),
    Column("against_blind_pct", "+.1f", "against_blind_{}_pct"),
    Column("miss_pct", ".2f"),
    Column("actions", ",.0f"),
)


def halves(found: Standings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the results as two tables of text that fit a screen: as diagnosers, in the loop."""
    diagnosers = found.whole_table.drop(index=list(BASELINES))
    managers = found.table.drop(index="bound")
    return worded(diagnosers, _OF_DIAGNOSIS), worded(managers, _IN_THE_LOOP)


def document(found: Standings, name: str, changed: dict[str, str]) -> dict[str, Any]:
    """Return what `--json` prints, and `benchmark.json` holds.

    Args:
        found: The standings on one scenario.
        name: The scenario's name.
        changed: The scenario's changed settings, as text by key.
    """
    table = found.table
    in_the_loop = table.loc[list(BASELINES), "utility_lost_pct":]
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
    """Write `report.html`, the table for a paper, and all the data behind them into `folder`."""
    finding = findings.of_benchmark(found, scenario.title)
    report = Report(folder, f"Diagnosers on {scenario.title}", finding)
    report.explain(found.whole_table.index, UTILITY_LOST)
    _add_standings(report, found)
    report.paragraph(
        "For a paper, benchmark.csv, benchmark.md and benchmark.tex join these two tables. "
        + findings.to_repeat(found)
    )
    report.section("Which causes were confused", found.evaluation.finding)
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
    """Add the two tables of results, with the figure and the losses of the runs."""
    of_diagnosis, in_the_loop = halves(found)
    report.section(IN_THE_LOOP, f"{SAME_CONDITIONS} {DIFFERENCES}")
    caption = (
        f"These are means over the seeds. {BRACKETS} {findings.of_bound(found)} That holds even "
        "for one that knows everything and acts for free."
    )
    report.table(None, in_the_loop, caption)
    report.figure(
        "utility",
        against_utility(found),
        "Each mark is a method, and lower is better. Its bars, and the band around oracle, are 95% "
        "intervals.",
    )
    add_losses(report, found.comparison.losses)
    report.section(AS_DIAGNOSERS, SCORES_EXPLAINED)
    caption = (
        f"The scores are those after {found.split}. The latency is real time. The time per "
        "diagnosis in the runs is simulated, and by default it is the mean latency."
    )
    report.table(None, of_diagnosis, caption)


def _write_table(folder: Path, found: Benchmark, scenario: Scenario) -> None:
    """Write all results as one table, to `benchmark.csv`, `.md` and `.tex`."""
    table, seeds = found.whole_table, found.comparison.runs["seed"]
    write_csv(folder / "benchmark.csv", table.reset_index().assign(scenario=scenario.title))
    runs = f"{counted(seeds.nunique(), 'seed')}, starting at {seeds.min()}"
    setting = f"{scenario.title}, on {runs}, after {found.split}."
    caption = f"{setting} {BRACKETS} {findings.of_bound(found)}"
    texts = worded(table.drop(index="bound"), _OF_DIAGNOSIS + _IN_THE_LOOP)
    write_for_a_paper(folder / "benchmark", texts, for_a_paper(caption, texts))


def for_a_paper(caption: str, texts: pd.DataFrame) -> str:
    """Return a caption with a legend of its table's rows, since a paper shows it on its own."""
    lines = [f"{line}." for line in legend(texts["name"])]
    return " ".join([caption, *lines, UTILITY_LOST])
