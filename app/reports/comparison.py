"""Writes the folder of `qosdx compare`. The demo, a sweep and a benchmark reuse parts of it."""

import json
from pathlib import Path

import pandas as pd

from qosdx import findings
from qosdx.core.files import write_csv, write_text
from qosdx.plots.managers import paired_differences, side_by_side
from qosdx.reports.losses import add_losses
from qosdx.reports.page import Report
from qosdx.scenarios import Comparison, Scenario
from qosdx.scenarios.experiments.paired import METRICS, baseline_of
from qosdx.scenarios.versions import plugin_records, versions
from qosdx.vocabulary import DIFFERENCES, UTILITY_LOST


def write_report(folder: Path, found: Comparison, scenario: Scenario) -> None:
    """Write `report.html`, its tables and figures, and the data of each run into `folder`."""
    finding = findings.of_comparison(found, scenario.title)
    report = Report(folder, f"Managers on {scenario.title}", finding)
    managers = list(found.means["manager"])
    report.explain([*managers, *found.methods.values()], UTILITY_LOST)
    add_managers(report, found)
    for manager, method in found.methods.items():
        report.paragraph(f"The manager {manager} used a model of the method {method}.")
    if len(managers) > 1:
        baseline = baseline_of(managers)
        report.section(
            f"Difference from {baseline}",
            f"On one seed, all managers meet the same load, job costs and faults. {DIFFERENCES} "
            "These intervals are much narrower than those of the means above.",
        )
        caption = "Each grey tick is one seed. The dot is the mean, with its 95% interval."
        report.figure("differences", paired_differences(found, baseline), caption)
        caption = "differences.csv has every pair of managers, and runs.csv has each run."
        report.table(None, findings.against_baseline(found, METRICS), caption)
    write_csv(folder / "differences.csv", found.differences)
    write_csv(folder / "runs.csv", found.runs)
    write_provenance(folder, scenario, found.runs)
    report.write()


def add_managers(report: Report, found: Comparison) -> None:
    """Add each manager's means as a figure and a table, and then where its utility went."""
    report.section("The managers side by side")
    report.figure("managers", side_by_side(found), "Means over the seeds, with 95% intervals.")
    report.table("managers", found.means, "Means over the seeds.")
    add_losses(report, found.losses)


def write_provenance(folder: Path, scenario: Scenario, runs: pd.DataFrame) -> None:
    """Write `scenario.toml` and `provenance.json`, which record what the runs were made from."""
    write_text(folder / "scenario.toml", scenario.to_toml(defaults=True))
    # A label such as "diagnosed (tree)" starts with its manager's name.
    managers = {label.partition(" (")[0] for label in runs["manager"]}
    plugins = plugin_records(scenario, sorted(managers))
    facts = {"versions": versions(), "inputs": dict(scenario.inputs), "plugins": plugins}
    facts["changed_settings"] = scenario.changed
    write_text(folder / "provenance.json", json.dumps(facts, indent=1))
