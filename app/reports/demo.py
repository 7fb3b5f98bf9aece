"""The demo's report: the whole loop on one page."""

from pathlib import Path

from qosdx import findings
from qosdx.core.files import write_csv
from qosdx.diagnosis import Evaluation
from qosdx.plots.diagnosis import confusion_matrices
from qosdx.reports.comparison import add_managers
from qosdx.reports.page import Report
from qosdx.reports.run import add_characterization, add_timeline
from qosdx.scenarios import Comparison, Result


def write_report(folder: Path, evaluation: Evaluation, found: Comparison, result: Result) -> None:
    finding = findings.of_comparison(found, result.name)
    report = Report(folder, "qosdx: the whole loop", finding)
    report.paragraph(
        f"{len(result.tasks)} real-time tasks run on {len(result.nodes)} nodes while faults strike "
        "at random. A task earns utility for each job on time, and more at a higher QoS level. The "
        "blind manager answers each alarm with the best actions that its load model finds. The "
        "diagnosed one first asks a decision tree for the cause, and tries what fits it. "
        "Everything on this page was computed just now."
    )
    add_managers(report, found)
    report.section("Diagnosis", evaluation.finding)
    report.figure(
        "confusion",
        confusion_matrices(evaluation),
        "What each true cause was taken for, in episodes that the diagnosers had not seen.",
    )
    report.table("diagnosers", evaluation.summary, "With 95% intervals.")
    add_timeline(report, result)
    add_characterization(report, result)
    write_csv(folder / "incidents.csv", result.incidents)
    report.write()
