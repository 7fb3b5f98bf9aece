"""Writes the demo's report, which shows managers, diagnosers and one run on a single page."""

from pathlib import Path

from qosdx import findings
from qosdx.core.files import write_csv
from qosdx.diagnosis import Evaluation
from qosdx.plots.diagnosis import confusion_matrices
from qosdx.plots.losses import stacked_losses
from qosdx.plots.managers import side_by_side
from qosdx.reports.comparison import add_managers
from qosdx.reports.diagnoses import add_diagnoses
from qosdx.reports.page import Report
from qosdx.reports.run import add_characterization, add_timeline
from qosdx.scenarios import Comparison, Result
from qosdx.vocabulary import MACRO_F1, UTILITY_LOST, legend


def write_report(
    folder: Path,
    evaluation: Evaluation,
    pays: Comparison,
    does_not: Comparison,
    result: Result,
    remark: str,
) -> None:
    """Write `report.html`, its tables and its figures into `folder`.

    Args:
        folder: Where the files go.
        evaluation: The diagnosers' scores on new episodes.
        pays: The managers on the cluster whose tasks cannot be replicated.
        does_not: The same managers on the cluster whose tasks can be replicated.
        result: The one run that is shown in detail.
        remark: A sentence on any changed settings, which ends the finding. It may be empty.
    """
    finding = findings.of_knowing_the_cause(pays, findings.STATEFUL)
    report = Report(folder, "qosdx: does a diagnosis pay?", f"{finding} {remark}".strip())
    report.explain(pays.means["manager"], UTILITY_LOST)
    report.paragraph(
        f"{len(result.tasks)} real-time tasks run on {len(result.nodes)} nodes while faults strike "
        "at random. The monitors show only that a task has become busy. It may have more work, or "
        "a runaway thread, which only a costly restart cures. The diagnosed manager asks a random "
        "forest which it is, and tests the task until it is fairly sure. heuristic does the same "
        "with its rules. Everything on this page was computed just now."
    )
    report.paragraph(findings.of_other_diagnoses(pays))
    add_managers(report, pays)
    report.paragraph(
        "The intervals of the means are wide because some seeds bring worse faults than others. "
        "The differences at the top of this page compare the managers seed by seed. To see smaller "
        "differences, run qosdx benchmark confusable-stateful-lasting --seeds 30."
    )
    report.section(
        "Where tasks can be replicated",
        findings.of_knowing_the_cause(does_not, findings.REPLICABLE),
    )
    report.paragraph(findings.of_other_diagnoses(does_not))
    report.paragraph(
        "A second replica eases a surge, reveals a runaway and halves the price of a restart, all "
        "at once. So there a good manager has little use for a diagnosis."
    )
    report.prefix = "replicable-"
    report.figure(
        "managers",
        side_by_side(does_not),
        "The same cluster, but its tasks can be replicated, and runaway threads end by themselves.",
    )
    report.figure("losses", stacked_losses(does_not.losses), "Where the utility went there.")
    report.prefix = ""
    write_csv(folder / "replicable.csv", does_not.means)
    report.section("How often the diagnosers are right", evaluation.finding)
    explained = legend(pays.means["manager"])
    report.bullets([line for line in legend(evaluation.methods) if line not in explained])
    report.figure(
        "confusion",
        confusion_matrices(evaluation),
        "What each true cause was taken for, in episodes that the diagnosers had not seen.",
    )
    report.table("diagnosers", evaluation.summary, MACRO_F1)
    add_timeline(report, result)
    add_diagnoses(report, result)
    add_characterization(report, result)
    write_csv(folder / "incidents.csv", result.incidents)
    write_csv(folder / "diagnoses.csv", result.diagnoses)
    report.write()
