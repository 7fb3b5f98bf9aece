"""The part of a run's report that shows what was diagnosed, and why."""

from typing import TYPE_CHECKING

import pandas as pd

from qosdx.glossary import in_plain_words
from qosdx.reports.page import Report
from qosdx.scenarios import Result
from qosdx.system.causes import HEALTHY

if TYPE_CHECKING:
    from qosdx.diagnosis import Model

_MOST_TESTS = 15  # with their answers, these fill a page
_SHOWN = ["time_s", "target", "diagnosis", "confidence_pct", "true_cause", "reason"]
_OF_A_PROBE = ["start_s", "end_s", "task", "elasticity", "chance_of_a_cure_before_pct", "after_pct"]
_OF_A_PROBE += ["diagnosis", "true_cause"]


def add_diagnoses(report: Report, result: Result) -> None:
    found = result.diagnoses
    if found.empty:
        return
    report.section("Diagnoses")
    report.table(
        None,
        _news(found),
        "Each time that a target's diagnosis or true cause changed. The manager never saw the "
        f"true cause. All {len(found):,} diagnoses are in the run's diagnoses.csv.",
    )
    _add_probes(report, result.probes)
    if result.origin and result.origin.model and not hasattr(result.origin.model, "rank"):
        _add_tree(report, result.origin.model)


def _add_probes(report: Report, probes: pd.DataFrame) -> None:
    if probes.empty:
        return
    report.section(
        "Probes",
        "While a suspect's diagnosis was open and mattered, the manager switched the task between "
        "its lowest level and a higher one. Real work follows the level, so its elasticity is near "
        "1. A runaway thread does not, so its elasticity is near 0.",
    )
    shown = probes.assign(
        chance_of_a_cure_before_pct=(100 * probes["restart_chance_before"]).round(),
        after_pct=(100 * probes["restart_chance_after"]).round(),
        true_cause=probes["cause"],
    )
    caption = "Each probe, and the diagnoser's chance that a restart cures the task."
    report.table(None, shown[_OF_A_PROBE], caption)


def _news(found: pd.DataFrame) -> pd.DataFrame:
    """The diagnoses that change the verdict on their target, or meet another true cause."""
    verdict = ["diagnosis", "cause"]
    before = found.groupby("target")[verdict].shift(fill_value=HEALTHY)
    news = found[(found[verdict] != before).any(axis=1)]
    return news.assign(
        confidence_pct=(100 * news["confidence"]).round(),
        true_cause=news["cause"],
        reason=news["reason"].map(in_plain_words),
    )[_SHOWN]


def _add_tree(report: Report, model: "Model") -> None:
    from qosdx.diagnosis.model import outline  # scikit-learn takes over a second to import
    from qosdx.plots.tree import draw_tree

    if (root := outline(model, _MOST_TESTS)) is not None:
        report.section("The decision tree")
        caption = (
            "Read from the top. An answer names the commonest cause among the labelled cases that "
            f"end there. Of a larger tree, the {_MOST_TESTS} tests that sort most cases are drawn."
        )
        report.figure("tree", draw_tree(root), caption)
