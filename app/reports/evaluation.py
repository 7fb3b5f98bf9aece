"""Writes the folder of `qosdx evaluate` on a table of snapshots. A benchmark reuses parts of it."""

from pathlib import Path

import pandas as pd

from qosdx.core.files import write_csv
from qosdx.diagnosis import Evaluation
from qosdx.plots import diagnosis as plots
from qosdx.reports.page import Report
from qosdx.vocabulary import MACRO_F1

_CURVES = {
    "training_size": "Scores against the size of the training set",
    "k": "Scores against the number of neighbours",
    "noise": "Scores against the noise of the monitors",
    "fault_age": "Scores against the time since the fault began",
}


def write_report(folder: Path, evaluation: Evaluation, table_name: str) -> None:
    """Write report.html, its tables and its figures into `folder`."""
    report = Report(folder, f"Diagnosis accuracy on {table_name}", evaluation.finding)
    report.explain([*evaluation.methods, "chance"], MACRO_F1)
    if evaluation.warnings:
        report.section("Read with care")
        report.bullets(evaluation.warnings)
    caption = "Lines are 95% intervals, from resampling whole test episodes. Chance is dotted."
    report.figure("scores", plots.scores(evaluation), caption)
    report.table(None, evaluation.beside_chance(evaluation.summary))
    write_csv(folder / "scores.csv", evaluation.summary)
    _causes(report, folder, evaluation)
    add_incidents(report, folder, evaluation)
    add_reliability(report, folder, evaluation)
    for name, curve in evaluation.curves.items():
        report.section(_CURVES[name])
        report.figure(name, plots.curve(curve), curve.note)
        write_csv(folder / f"{name}.csv", curve.points)
    if evaluation.unknown is not None:
        _unknown(report, evaluation.unknown)
    report.write()


def _causes(report: Report, folder: Path, evaluation: Evaluation) -> None:
    """Add each cause's F1 score and the confusion matrices, and write the counts behind them."""
    report.section("Cause by cause")
    caption = "The F1 score of each cause. Precision and recall are in per_cause.csv."
    report.table(None, evaluation.f1_by_cause.round(2), caption)
    caption = "Each row sums to 100%. The counts are in confusion.csv."
    report.figure("confusion", plots.confusion_matrices(evaluation), caption)
    per_cause = {name: scores.per_cause for name, scores in evaluation.methods.items()}
    write_csv(folder / "per_cause.csv", pd.concat(per_cause, names=["method"]).reset_index())
    counts = {name: scores.confusion.stack() for name, scores in evaluation.methods.items()}
    confusion = pd.concat(counts, names=["method", "cause", "diagnosed_as"])
    write_csv(folder / "confusion.csv", confusion.reset_index(name="snapshots"))


def incident_scores(evaluation: Evaluation) -> pd.DataFrame:
    """Return the scores by incident as they are shown, with those of chance.

    Their `located_top1` ranks only an alarm's suspects. A benchmark's score of that name ranks all
    parts of the system, so this one is renamed to get a heading of its own.
    """
    table = evaluation.beside_chance(evaluation.by_incident)
    return table.rename(columns={"located_top1": "among_suspects"})


def add_incidents(report: Report, folder: Path, evaluation: Evaluation) -> None:
    """Add the scores that count each fault once, if the snapshots say which fault they show."""
    if evaluation.by_incident is None:
        return
    report.section(
        "Scores that count each fault once",
        "Long faults fill most rows of the table, and are easy to name by then. So the macro-F1 "
        "here is that of a fault's first 5 s, and the other scores count each fault (incident) "
        "once. Where parts are ranked, only the few that an alarm suspects take part. Chance "
        "scores high on that, because the detector has chosen those parts already.",
    )
    report.table(None, incident_scores(evaluation))
    write_csv(folder / "by_incident.csv", evaluation.by_incident.dropna(axis=1, how="all"))


def add_reliability(report: Report, folder: Path, evaluation: Evaluation) -> None:
    """Add how well each method's confidence matches its accuracy."""
    report.section(
        "How far the probabilities can be trusted",
        "On the diagonal, answers given at 80% are right 80% of the time. The calibration error "
        "is the mean distance from it, over all snapshots.",
    )
    caption = "A point for each tenth of confidence; its area shows its share of the snapshots."
    report.figure("reliability", plots.reliability(evaluation), caption)
    bins = pd.concat(evaluation.reliability, names=["method"]).reset_index("method")
    write_csv(folder / "reliability.csv", bins)


def _unknown(report: Report, rates: pd.DataFrame) -> None:
    """Add how often a cause that was left out of training was answered with "unknown"."""
    flagged = rates["flagged_pct"]
    report.section(
        'How far "unknown" can be trusted',
        f"A cause that was left out of training was called unknown in {flagged.mean():.0f}% of "
        f"its snapshots on average, from {flagged.min():.0f}% to {flagged.max():.0f}% by cause. "
        f"Known causes were called unknown in {rates['false_flag_pct'].mean():.1f}% of theirs. "
        "The other snapshots of a new cause get the name of a known one, so a named cause does not "
        "rule out a new one.",
    )
    report.figure("unknown", plots.unknown_rates(rates), "Each cause was left out in turn.")
    report.table("unknown", rates)
