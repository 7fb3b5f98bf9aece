"""Writes the folder of a suite: a report, a table for a paper, and a results file.

A *suite* is a benchmark on a fixed set of scenarios. Its *results file*, `results.json`, is what an
author submits for the manual's table, so the tables here are made from that file alone.
"""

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
from qosdx.vocabulary import UTILITY_LOST, heading

FORMAT = 1  # This is the version of the results file.
LOOP_CAPTION = (
    "Each scenario's column has the difference from blind in utility lost, in percent of blind's "
    "loss, so lower is better. A star marks a difference whose 95% interval leaves out zero. The "
    "row of blind has its own utility lost. The mean over the scenarios has its 95% interval in "
    "brackets."
)
_IN_THE_LOOP = (
    Column("against_blind_pct", "+.1f", "against_blind_{}_pct"),
    Column("miss_pct", ".2f"),
    Column("actions", ",.0f"),
)
_OF_DIAGNOSIS = (
    Column("located_top1", ".2f"),
    Column("cause_right", ".2f"),
    Column("macro_f1", ".2f"),
    Column("latency_ms", ",.3f"),
    Column("delay_cost_pct", "+.1f"),
)
_BULKY = ("losses", "differences", "runs")  # The results file leaves these keys out.


def document(found: SuiteResult) -> dict[str, Any]:
    """Return what `--json` prints."""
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
        runs = found.scenarios[name].comparison.runs.groupby("manager", sort=False)
        for key in _BULKY:
            del own[key]
        own["utility_lost_pct_by_seed"] = runs["utility_lost_pct"].agg(list).to_dict()
    return jsonable(whole)


def halves(results: Mapping[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a results file as two tables of text: the methods in the loop, and as diagnosers."""
    table = pd.DataFrame.from_dict(results["table"], "index", float)
    managers = table.dropna(subset="utility_lost_pct").drop(index="bound")
    in_the_loop = worded(managers, _IN_THE_LOOP)
    difference = heading("against_blind_pct")
    in_the_loop = in_the_loop.rename(columns={difference: f"mean {difference}"})
    for place, (name, own) in enumerate(results["scenarios"].items(), 1):
        rows = pd.DataFrame.from_dict(own["methods"] | own["baselines"], "index", float)
        cells = [_cell(who, rows.loc[who]) for who in managers.index]
        in_the_loop.insert(place, _short(name), cells)
    return in_the_loop, worded(table.drop(index=list(BASELINES)), _OF_DIAGNOSIS)


def bounds(results: Mapping[str, Any]) -> str:
    """Return a sentence with the least utility that any manager can lose in each scenario."""
    parts = []
    for name, own in results["scenarios"].items():
        least_pct = own["baselines"]["bound"]["utility_lost_pct"]
        parts.append(f"{least_pct:.2f}% in {_short(name)}")
    return f"No manager can lose less than {', '.join(parts)}."


def _short(scenario: str) -> str:
    """Return a scenario's name without the start that most of the suite's scenarios share."""
    return scenario.removeprefix("confusable-")


def _cell(name: str, row: pd.Series) -> str:
    """Return one manager's result in one scenario, as `LOOP_CAPTION` explains it."""
    if name == "blind":
        return f"loses {row['utility_lost_pct']:.2f}%"
    text = Column("against_blind_pct", "+.1f").text(row)
    is_clear = row["against_blind_high_pct"] < 0 or row["against_blind_low_pct"] > 0
    return f"{text}*" if is_clear else text


def setting(found: SuiteResult) -> str:
    """Return what was run, in a sentence that begins with any warning against comparing it."""
    plan = found.plan
    return (
        f"{found.title}. Each scenario had {counted(plan.seeds, 'seed')}, starting at "
        f"{plan.first_seed}, "
        f"and {counted(plan.episodes, 'training episode')}."
    )


def diagnosis_caption(found: SuiteResult) -> str:
    """Return the caption of the table that scores the methods as diagnosers."""
    return (
        f"These scores as diagnosers are means over the scenarios. In the runs, each diagnosis "
        f"took {found.plan.delay}. The last column estimates how much more utility would be lost "
        "if it took the measured latency."
    )


def write_report(folder: Path, found: SuiteResult) -> None:
    """Write `report.html`, the results file, and the table for a paper into `folder`."""
    results = results_file(found)
    in_the_loop, of_diagnosis = halves(results)
    loop_caption = f"{LOOP_CAPTION} {bounds(results)}"
    write_text(folder / "results.json", json.dumps(results, indent=1) + "\n")
    write_csv(folder / "suite.csv", _long_table(found))
    joined = _joined(in_the_loop, of_diagnosis)
    caption = single.for_a_paper(f"{setting(found)} {loop_caption}", joined)
    write_for_a_paper(folder / "suite", joined, caption)

    report = Report(folder, found.title, findings.of_suite(found))
    report.explain(found.table.index, UTILITY_LOST)
    report.section(single.IN_THE_LOOP, f"{setting(found)} {single.SAME_CONDITIONS}")
    report.table(None, in_the_loop, loop_caption)
    report.figure("suite", across_scenarios(found), "Lines are 95% intervals.")
    report.section(single.AS_DIAGNOSERS, single.SCORES_EXPLAINED)
    report.table(None, of_diagnosis, diagnosis_caption(found))
    report.paragraph("For a paper, suite.md and suite.tex join these two tables.")
    for name, standings in found.scenarios.items():
        report.section(name, findings.of_benchmark(standings, name))
        for table in reversed(single.halves(standings)):
            report.table(None, table, single.BRACKETS)
    report.write()


def _joined(in_the_loop: pd.DataFrame, of_diagnosis: pd.DataFrame) -> pd.DataFrame:
    """Return both tables of text side by side, with a dash where a row is in only one of them."""
    managers = in_the_loop.merge(of_diagnosis, "left", "name")
    others = of_diagnosis[~of_diagnosis["name"].isin(managers["name"])]
    return pd.concat([managers, others]).fillna("-")


def _long_table(found: SuiteResult) -> pd.DataFrame:
    """Return every figure of each scenario, and then their means."""
    tables = {name: each.whole_table for name, each in found.scenarios.items()}
    table = pd.concat(tables | {"mean": found.table}, names=["scenario", "name"]).reset_index()
    return table.assign(suite=found.title, comparable=found.comparable)
