"""The folder of a benchmark: one table for a paper, in three formats, and the report."""

import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from qosdx import findings
from qosdx.core.files import write_csv, write_text
from qosdx.plots.benchmark import against_utility
from qosdx.plots.diagnosis import confusion_matrices
from qosdx.reports.comparison import write_provenance
from qosdx.reports.evaluation import add_incidents, add_reliability
from qosdx.reports.losses import add_losses
from qosdx.reports.page import Report
from qosdx.scenarios import Benchmark, Scenario
from qosdx.scenarios.experiments.benchmarking import BASELINES
from qosdx.scenarios.results.losses import as_document
from qosdx.terminal import jsonable, plain

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")  # what would be read as markup in a cell
_LATEX = str.maketrans(
    {
        **{mark: "\\" + mark for mark in "&%$#_{}"},
        # At the start of a row, these would be read as an option of the line break before it.
        **{mark: "{" + mark + "}" for mark in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


class _Column(NamedTuple):
    """How a figure is shown. `ends` names the columns of its interval, with {} for low or high."""

    heading: str
    name: str
    form: str
    ends: str = ""

    def text(self, row: pd.Series) -> str:
        if math.isnan(row[self.name]):
            return "-"
        text = format(row[self.name], self.form)
        ends = [row[self.ends.format(end)] for end in ("low", "high") if self.ends]
        if not ends or math.isnan(ends[0]):
            return text
        return f"{text} ({ends[0]:{self.form}} to {ends[1]:{self.form}})"


_OF_DIAGNOSIS = (
    _Column("Macro-F1", "macro_f1", ".2f", "macro_f1_{}"),
    _Column("Located first", "located_top1", ".2f", "located_top1_{}"),
    _Column("Calibration error", "calibration_error", ".3f"),
    _Column("p99 (ms)", "p99_ms", ",.3f"),
    _Column("Delay (ms)", "delay_ms", ",.3f"),
)
_IN_THE_LOOP = (
    _Column("Utility lost (%)", "utility_lost_pct", ".2f", "utility_lost_{}_pct"),
    _Column("Against blind (%)", "against_blind_pct", "+.1f", "against_blind_{}_pct"),
    _Column("Misses (%)", "miss_pct", ".2f"),
    _Column("Actions", "actions", ",.0f"),
)


def halves(found: Benchmark) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table as text, in two that fit a screen: the diagnosers alone, and in the loop."""
    methods = found.table.drop(index=list(BASELINES))
    return _worded(methods, _OF_DIAGNOSIS), _worded(found.table, _IN_THE_LOOP)


def _worded(table: pd.DataFrame, columns: tuple[_Column, ...]) -> pd.DataFrame:
    cells = {each.heading: [each.text(row) for _, row in table.iterrows()] for each in columns}
    return pd.DataFrame({"Name": [" ".join(plain(n).split()) for n in table.index], **cells})


def document(found: Benchmark, scenario: Scenario) -> dict[str, Any]:
    """What --json prints, and benchmark.json holds."""
    table, in_the_loop = found.table, found.table.loc[list(BASELINES), "utility_lost_pct":]
    return {
        "scenario": scenario.name,
        "split": found.evaluation.split,
        "methods": table.drop(index=list(BASELINES)).to_dict("index"),
        "baselines": in_the_loop.to_dict("index"),
        "delays": found.delays,
        "losses": as_document(found.comparison.losses),
        "differences": found.comparison.differences.to_dict("records"),
        "runs": found.comparison.runs.to_dict("records"),
    }


def write_report(folder: Path, found: Benchmark, scenario: Scenario) -> None:
    finding = findings.of_benchmark(found, scenario.name)
    report = Report(folder, f"Diagnosers on {scenario.name}", finding)
    add_benchmark(report, found)
    report.paragraph(
        "For a paper, both are one table in benchmark.csv, benchmark.md and benchmark.tex. "
        + findings.to_repeat(found)
    )
    report.section("What was taken for what", found.evaluation.finding)
    report.figure("confusion", confusion_matrices(found.evaluation), "Each row sums to 100%.")
    add_incidents(report, found.evaluation)
    add_reliability(report, folder, found.evaluation)
    _write_table(folder, found)
    write_text(folder / "benchmark.json", json.dumps(jsonable(document(found, scenario)), indent=1))
    write_csv(folder / "latency.csv", found.latency)
    write_csv(folder / "differences.csv", found.comparison.differences)
    write_csv(folder / "runs.csv", found.comparison.runs)
    write_provenance(folder, scenario, found.comparison.runs)
    report.write()


def add_benchmark(report: Report, found: Benchmark) -> None:
    of_diagnosis, in_the_loop = halves(found)
    report.section(
        "In the loop",
        "All met the same inputs and faults, and shared one planner. blind has no diagnosis, and "
        "oracle the true cause at once. bound is what even a manager loses that knows everything "
        "and acts for free.",
    )
    report.table(None, in_the_loop, "Means over the seeds. Brackets hold 95% intervals.")
    report.figure(
        "utility",
        against_utility(found),
        "Lines and the band are 95% intervals. Lower is better.",
    )
    add_losses(report, found.comparison.losses)
    report.section("As diagnosers")
    report.table(
        None,
        of_diagnosis,
        f"After {found.evaluation.split}. Located first is how often the faulty suspect outranked "
        "all healthy ones. The delay is what one diagnosis cost in simulated time.",
    )


def _write_table(folder: Path, found: Benchmark) -> None:
    write_csv(folder / "benchmark.csv", found.table.reset_index())
    table = _worded(found.table, _OF_DIAGNOSIS + _IN_THE_LOOP)
    write_text(folder / "benchmark.md", markdown(table))
    write_text(folder / "benchmark.tex", latex(table))


def latex(table: pd.DataFrame) -> str:
    """A table of texts for LaTeX, each of which stays text."""
    header, *body = (
        " & ".join(cell.translate(_LATEX).replace("--", "-{}-") for cell in row) + r" \\"
        for row in [list(table), *table.to_numpy().tolist()]
    )
    alignment = "l" + "r" * (table.shape[1] - 1)
    lines = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    lines += [header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def markdown(table: pd.DataFrame) -> str:
    """A table of texts, each of which stays text."""
    rows = [list(table), ["---"] * table.shape[1], *table.to_numpy().tolist()]
    cells = ([_MARKDOWN.sub(r"\\\g<0>", cell) for cell in row] for row in rows)
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)
