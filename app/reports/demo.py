"""The demo's report: the whole loop on one page."""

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


def write_report(
    folder: Path,
    evaluation: Evaluation,
    pays: Comparison,
    does_not: Comparison,
    result: Result,
    remark: str,
) -> None:
    finding = findings.of_knowing_the_cause(pays, findings.STATEFUL)
    report = Report(folder, "qosdx: the whole loop", f"{finding} {remark}".strip())
    report.paragraph(
        f"{len(result.tasks)} real-time tasks run on {len(result.nodes)} nodes while faults strike "
        "at random. A task earns utility for each job on time, and more at a higher QoS level. "
        "The monitors show only that a task has become busy. It may have more work, or a runaway "
        "thread, which takes a costly restart. The blind manager goes by trial and error. The "
        "diagnosed one asks a forest of decision trees, and probes until it is fairly sure. "
        "heuristic does the same with untrained rules, and oracle is told the true cause. "
        "Everything on this page was computed just now."
    )
    add_managers(report, pays)
    report.paragraph(
        "The intervals of the means are wide because some seeds bring worse faults than others. "
        "The figures at the top compare the managers seed by seed. To see smaller differences, "
        "run qosdx benchmark confusable-stateful-lasting --seeds 30."
    )
    report.section(
        "Where tasks can be replicated",
        findings.of_knowing_the_cause(does_not, findings.REPLICABLE),
    )
    report.paragraph(
        "A second replica eases a surge, reveals a runaway and halves the price of a restart, all "
        "at once. So there a good manager has little use for a diagnosis."
    )
    report.prefix = "replicable-"
    report.figure(
        "managers",
        side_by_side(does_not),
        "The same cluster, with replicas, and runaways that pass.",
    )
    report.figure("losses", stacked_losses(does_not.losses), "Where the utility went there.")
    report.prefix = ""
    write_csv(folder / "replicable.csv", does_not.means)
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
