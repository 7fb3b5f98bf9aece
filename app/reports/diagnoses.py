"""The sections of a run's report that show what was diagnosed, and why.

A *target* is a part of the system that gets a diagnosis: a task, a node or a link. In a *probe*,
the manager changes a task's QoS level, to see whether the task's use of CPU follows.
"""

from typing import TYPE_CHECKING

import pandas as pd

from qosdx.glossary import in_plain_words
from qosdx.reports.page import Report
from qosdx.scenarios import Result
from qosdx.system.causes import HEALTHY

if TYPE_CHECKING:
    from qosdx.diagnosis import Model

_MOST_TESTS = 15  # This many of a tree's tests fill a page, with their answers.
_SHOWN = ["time_s", "target", "diagnosis", "confidence_pct", "true_cause", "reason"]
_OF_A_PROBE = ["start_s", "end_s", "task", "elasticity", "cure_before_pct", "cure_after_pct"]
_OF_A_PROBE += ["diagnosis", "true_cause"]


def add_diagnoses(report: Report, result: Result) -> None:
    """Add a run's diagnoses and probes, and a drawing of its model if that is a decision tree."""
    found = result.diagnoses
    if found.empty:
        return
    report.section("Diagnoses")
    report.table(
        None,
        _news(found),
        "A row is added whenever the diagnosis or the true cause of a part changed. The true cause "
        f"is shown for comparison. All {len(found):,} diagnoses are in the run's diagnoses.csv.",
    )
    _add_probes(report, result.probes)
    model = result.origin.model if result.origin else None
    # A model that ranks targets from their time series has no tree to draw.
    if model and not hasattr(model, "rank"):
        _add_tree(report, model)


def _add_probes(report: Report, probes: pd.DataFrame) -> None:
    if probes.empty:
        return
    report.section(
        "Probes",
        "When the manager was unsure why a task was busy, it switched the task between its lowest "
        "QoS level and a higher one. The elasticity says how far the task's use of CPU followed. "
        "Real work follows the level, so its elasticity is near 1. A runaway thread does not, so "
        "its elasticity is near 0.",
    )
    shown = probes.assign(
        cure_before_pct=(100 * probes["restart_chance_before"]).round(),
        cure_after_pct=(100 * probes["restart_chance_after"]).round(),
        true_cause=probes["cause"],
    )
    caption = "Each probe, with the diagnoser's probability that a restart would cure the task."
    report.table(None, shown[_OF_A_PROBE], caption)


def _news(found: pd.DataFrame) -> pd.DataFrame:
    """Return the rows in which a target's diagnosis or its true cause differs from its last one."""
    verdict = ["diagnosis", "cause"]
    before = found.groupby("target")[verdict].shift(fill_value=HEALTHY)
    news = found[(found[verdict] != before).any(axis=1)]
    return news.assign(
        confidence_pct=(100 * news["confidence"]).round(),
        true_cause=news["cause"],
        reason=news["reason"].map(in_plain_words),
    )[_SHOWN]


def _add_tree(report: Report, model: "Model") -> None:
    # These import scikit-learn, which takes over a second.
    from qosdx.diagnosis.model import outline
    from qosdx.plots.tree import draw_tree

    root = outline(model, _MOST_TESTS)
    if root is not None:
        report.section("The decision tree")
        caption = (
            "Read from the top. An answer names the commonest cause among the labelled cases that "
            f"end there. Of a larger tree, the {_MOST_TESTS} tests that sort most cases are drawn."
        )
        report.figure("tree", draw_tree(root), caption)
