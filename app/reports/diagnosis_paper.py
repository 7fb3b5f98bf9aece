"""Writes the folder of `qosdx reproduce diagnosis`."""

from pathlib import Path

import pandas as pd

from qosdx.core.files import write_csv
from qosdx.diagnosis.paper.claims import PaperClaim, finding
from qosdx.diagnosis.paper.experiments import Experiments
from qosdx.plots import diagnosis_paper as plots
from qosdx.reports.page import Report

_TITLE = (
    "Beck and Marx Gómez, \u201cData Mining Based Diagnosis in Resource Management\u201d, rerun"
)


def write_report(
    folder: Path, experiments: Experiments, claims: list[PaperClaim], origin: str
) -> None:
    """Write `report.html`, its tables and its figures into `folder`.

    Args:
        folder: Where the files go.
        experiments: The measurements of accuracy and time.
        claims: The paper's claims, each with its test and its verdict.
        origin: Where the snapshots came from, in words.
    """
    report = Report(folder, _TITLE, finding(claims))
    report.explain(["knn", "rules", "tree"])
    report.paragraph(f"From {origin}: {experiments.setting}")
    holds = ["yes" if claim.holds else "no" for claim in claims]
    verdicts = pd.DataFrame(claims).assign(holds=holds)
    write_csv(folder / "claims.csv", verdicts)
    report.section("Accuracy", "The paper prints no accuracy figure, so the tests are ours.")
    report.table(None, verdicts[verdicts["topic"] == "accuracy"].drop(columns="topic"))
    caption = "The method rules stands for the paper's decision tree, and tree is our pruned one."
    report.figure("accuracy", plots.accuracy_by_size(experiments.accuracy), caption)
    report.section("Time")
    report.table(None, verdicts[verdicts["topic"] == "time"].drop(columns="topic"))
    caption = "The paper's figure 1, on logarithmic axes. Both searches are exact."
    report.figure("knn_time", plots.knn_time(experiments.prediction), caption)
    caption = "On the left are the paper's figures 2 and 3. Copies add no rules, but new rows can."
    report.figure(
        "rule_time", plots.rule_time(experiments.prediction, experiments.discovery), caption
    )
    for name in ("accuracy", "prediction", "discovery"):
        write_csv(folder / f"{name}.csv", getattr(experiments, name))
    report.write()
