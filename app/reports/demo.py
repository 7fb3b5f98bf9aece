"""The demo's report: the whole loop on one page."""

from pathlib import Path

from qosdx import findings
from qosdx.core.files import write_csv
from qosdx.diagnosis import Evaluation
from qosdx.plots.diagnosis import confusion_matrices
from qosdx.plots.managers import side_by_side
from qosdx.reports.comparison import add_managers
from qosdx.reports.diagnoses import add_diagnoses
from qosdx.reports.page import Report
from qosdx.reports.run import add_characterization, add_timeline
from qosdx.scenarios import Comparison, Result


def write_report(
    folder: Path, evaluation: Evaluation, plain: Comparison, rich: Comparison, result: Result
) -> None:
    report = Report(folder, "qosdx: the whole loop", findings.of_knowing_the_cause(plain, "plain"))
    report.paragraph(
        f"{len(result.tasks)} real-time tasks run on {len(result.nodes)} nodes while faults strike "
        "at random. A task earns utility for each job on time, and more at a higher QoS level. "
        "Plain monitors show only that a task has become busy. It may have more work, which should "
        "be spread, or a runaway thread, which takes a costly restart. The blind manager goes by "
        "trial and error, and the diagnosed one asks a decision tree. oracle is told the true "
        "cause, and wrong a false one. Everything on this page was computed just now."
    )
    add_managers(report, plain)
    report.paragraph(
        "These intervals are wide because some seeds bring worse faults than others. The figures "
        "at the top compare the managers seed by seed. To see smaller differences, run "
        "qosdx benchmark confusable-plain --seeds 30."
    )
    report.section("With rich monitors", findings.of_knowing_the_cause(rich, "rich"))
    report.paragraph(
        "Monitors that look inside a task's jobs show the planner what a restart would cure, so a "
        "cause has little left to tell it."
    )
    report.figure("rich", side_by_side(rich), "The same cluster, with faults that do not vary.")
    write_csv(folder / "rich.csv", rich.means)
    report.section("Diagnosis", evaluation.finding)
    report.figure(
        "confusion",
        confusion_matrices(evaluation),
        "What each true cause was taken for, in episodes that the diagnosers had not seen.",
    )
    report.table("diagnosers", evaluation.summary, "With 95% intervals.")
    add_timeline(report, result)
    add_diagnoses(report, result)
    add_characterization(report, result)
    write_csv(folder / "incidents.csv", result.incidents)
    write_csv(folder / "diagnoses.csv", result.diagnoses)
    report.write()
