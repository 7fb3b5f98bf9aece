"""The folder of a comparison of managers."""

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


def write_report(folder: Path, found: Comparison, scenario: Scenario) -> None:
    finding = findings.of_comparison(found, scenario.title)
    report = Report(folder, f"Managers on {scenario.title}", finding)
    add_managers(report, found)
    for manager, method in found.methods.items():
        report.paragraph(f"The manager {manager} used a model of the method {method}.")
    managers = list(found.means["manager"])
    if len(managers) > 1:
        baseline = baseline_of(managers)
        report.section(
            f"Against {baseline}",
            "Under one seed all managers meet the same inputs, job costs and faults, so "
            "differences are taken seed by seed. That makes their intervals much narrower.",
        )
        figure = paired_differences(found, baseline)
        report.figure("differences", figure, "Each seed, and the mean with its 95% interval.")
        table = findings.against_baseline(found, METRICS)
        report.table(None, table, "Every pair of managers: differences.csv. Each run: runs.csv.")
    write_csv(folder / "differences.csv", found.differences)
    write_csv(folder / "runs.csv", found.runs)
    write_provenance(folder, scenario, found.runs)
    report.write()


def add_managers(report: Report, found: Comparison) -> None:
    report.section("The managers side by side")
    report.figure("managers", side_by_side(found), "Means over the seeds, with 95% intervals.")
    report.table("managers", found.means, "Means over the seeds.")
    add_losses(report, found.losses)


def write_provenance(folder: Path, scenario: Scenario, runs: pd.DataFrame) -> None:
    write_text(folder / "scenario.toml", scenario.to_toml(defaults=True))
    managers = {label.partition(" (")[0] for label in runs["manager"]}
    plugins = plugin_records(scenario, sorted(managers))
    facts = {"versions": versions(), "inputs": dict(scenario.inputs), "plugins": plugins}
    facts["changed_settings"] = scenario.changed
    write_text(folder / "provenance.json", json.dumps(facts, indent=1))
