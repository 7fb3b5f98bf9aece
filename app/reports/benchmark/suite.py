"""The folder of a suite: one table for a paper, one results file, and a report."""

import json
import os
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from qosdx import findings
from qosdx.core.files import write_csv, write_text
from qosdx.core.wording import counted
from qosdx.plots.benchmark import across_scenarios
from qosdx.reports.benchmark import single
from qosdx.reports.benchmark.tables import Column, worded, write_for_a_paper
from qosdx.reports.page import Report
from qosdx.scenarios import SuiteResult
from qosdx.scenarios.experiments.benchmarking import BASELINES
from qosdx.scenarios.versions import exact_version, versions
from qosdx.terminal import jsonable

FORMAT = 1  # This is the version of the results file.
LOOP_CAPTION = (
    "The figures are the utility lost against blind, in percent, so lower is better. A star marks "
    "a 95% interval that excludes zero, and the mean has its interval in brackets. The row of "
    "blind has its own loss, in percent of the best utility."
)
_IN_THE_LOOP = (
    Column("Mean", "against_blind_pct", "+.1f", "against_blind_{}_pct"),
    Column("Misses (%)", "miss_pct", ".2f"),
    Column("Actions", "actions", ",.0f"),
)
_OF_DIAGNOSIS = (
    Column("Located first", "located_top1", ".2f"),
    Column("Cause right", "cause_right", ".2f"),
    Column("Macro-F1", "macro_f1", ".2f"),
    Column("Latency (ms)", "latency_ms", ",.3f"),
    Column("Cost of that latency (%)", "delay_cost_pct", "+.1f"),
)
_BULKY = ("losses", "differences", "runs")


def document(found: SuiteResult) -> dict[str, Any]:
    """Return what --json prints."""
    plan = found.plan
    changed = {key: str(value) for key, value in plan.settings.items()}
    return {
        "format": FORMAT,
        "suite": {
            "version": plan.version,
            "comparable": found.comparable,
            "changes": plan.changes,
            **{key: getattr(plan, key) for key in ("episodes", "seeds", "first_seed", "delay")},
        },
        "code": found.code,
        "made_by": exact_version(),
        "versions": versions(),
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "table": found.table.to_dict("index"),
        "scenarios": {
            name: single.document(each, name, changed) for name, each in found.scenarios.items()
        },
    }


def results_file(found: SuiteResult) -> dict[str, Any]:
    """Return the document with each run's lost utility in place of all its totals."""
    whole = document(found)
    for name, own in whole["scenarios"].items():
        lost = found.scenarios[name].comparison.runs.groupby("manager", sort=False)
        for key in _BULKY:
            del own[key]
        own["utility_lost_pct_by_seed"] = lost["utility_lost_pct"].agg(list).to_dict()
    return jsonable(whole)


def halves(results: Mapping[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the table of a results file as text, in two: in the loop, and as diagnosers."""
    table = pd.DataFrame.from_dict(results["table"], "index", float)
    in_the_loop = worded(table.dropna(subset="utility_lost_pct"), _IN_THE_LOOP)
    for at, (name, own) in enumerate(results["scenarios"].items(), 1):
        rows = pd.DataFrame.from_dict(own["methods"] | own["baselines"], "index", float)
        cells = [_cell(who, rows.loc[who]) for who in table.index if who in rows.index]
        in_the_loop.insert(at, name.removeprefix("confusable-"), cells)
    return in_the_loop, worded(table.drop(index=list(BASELINES)), _OF_DIAGNOSIS)


def _cell(name: str, row: pd.Series) -> str:
    """Return one manager's result in one scenario, as `LOOP_CAPTION` explains it."""
    if name == "blind":
        return f"({row['utility_lost_pct']:.2f})"
    is_clear = row["against_blind_high_pct"] < 0 or row["against_blind_low_pct"] > 0
    return Column("", "against_blind_pct", "+.1f").text(row) + "*" * int(is_clear)


def setting(found: SuiteResult) -> str:
    """Return what was run, in a sentence that begins with any warning against comparing it."""
    plan = found.plan
    return (
        f"{found.title}. Each scenario had {counted(plan.seeds, 'seed')} from {plan.first_seed}, "
        f"and {counted(plan.episodes, 'training episode')}."
    )


def write_report(folder: Path, found: SuiteResult) -> None:
    results = results_file(found)
    in_the_loop, of_diagnosis = halves(results)
    write_text(folder / "results.json", json.dumps(results, indent=1) + "\n")
    write_csv(folder / "suite.csv", _long_table(found))
    rows = in_the_loop.merge(of_diagnosis, "left", "Name")
    rows = pd.concat([rows, of_diagnosis[~of_diagnosis["Name"].isin(rows["Name"])]]).fillna("-")
    write_for_a_paper(folder / "suite", rows, f"{setting(found)} {LOOP_CAPTION}")

    report = Report(folder, found.title, findings.of_suite(found))
    report.section("In the loop", f"{setting(found)} {single.WHO_IS_WHO}")
    report.table(None, in_the_loop, LOOP_CAPTION)
    report.figure("suite", across_scenarios(found), "Lines are 95% intervals.")
    report.section("As diagnosers", single.SCORES_EXPLAINED)
    report.table(
        None,
        of_diagnosis,
        f"Means over the scenarios. In the loop, each diagnosis took {found.plan.delay}. The last "
        "column estimates how much more utility would be lost at the measured latency.",
    )
    report.paragraph("For a paper, both are one table in suite.md and suite.tex.")
    for name, standings in found.scenarios.items():
        report.section(name, findings.of_benchmark(standings, name))
        for table in reversed(single.halves(standings)):
            report.table(None, table)
    report.write()


def _long_table(found: SuiteResult) -> pd.DataFrame:
    """Return every figure of each scenario, and then their means."""
    tables = {name: each.whole_table for name, each in found.scenarios.items()}
    table = pd.concat(tables | {"mean": found.table}, names=["scenario", "name"]).reset_index()
    return table.assign(suite=found.title, comparable=found.comparable)
