"""The folder of one run."""

import json
from pathlib import Path

import pandas as pd

from qosdx import findings
from qosdx.core.errors import InputError
from qosdx.core.files import output_folder, write_text
from qosdx.core.wording import counted
from qosdx.plots.chains.graph import plot_graphs
from qosdx.plots.chains.latency import MOST_CHAINS, plot_chains
from qosdx.plots.characterization import energy_by_window
from qosdx.plots.gantt import MOST_ROWS, plot_gantt
from qosdx.plots.timeline import plot_timeline
from qosdx.reports.chrome_trace import chrome_trace
from qosdx.reports.diagnoses import add_diagnoses
from qosdx.reports.losses import add_losses
from qosdx.reports.page import Report
from qosdx.scenarios import Result
from qosdx.scenarios.results.losses import losses_of_run
from qosdx.scenarios.results.run_folder import write_run

_INCIDENT = ["start_s", "cause", "target", "time_to_detect_s", "diagnosis", "actions"]
_TASK = ["task", "nodes", "level", "released", "completed", "deadline_misses", "utility_lost_pct"]
_RESPONSES = ["p50_response_ms", "p99_response_ms", "worst_response_ms"]
_CHAIN = ["chain", "released", "completed_late", "lost", "utility_lost_pct", "deadline_ms"]
_LATENCIES = ["mean_latency_ms", "p99_latency_ms", "worst_latency_ms"]
_AGES = ["max_reaction_ms", "max_age_ms", "max_reduced_age_ms"]
_PERIODIC = (
    "Chains of periodic stages. The reaction time runs from an event that just misses a sample to "
    "the first output that shows it (MRT). The age runs from a sample until its last output is "
    "replaced (MDA), and the reduced age until that output is written (MRDA)."
)


def save_run(result: Result, folder: str | Path, *, force: bool = False) -> None:
    """Write what `qosdx run --out` writes. A folder that holds files needs `force`."""
    if result.origin is None:
        raise InputError("This result was loaded from a folder. Copy that folder instead.")
    with output_folder(Path(folder), force=force, reads=result.origin.scenario.inputs) as staging:
        write_report(staging, result)


def write_report(folder: Path, result: Result) -> None:
    write_run(result, folder)
    report = Report(folder, f"Run of {findings.title_of(result)}", findings.of_run(result))
    add_losses(report, losses_of_run(result), name=None)
    _add_jobs(report, folder, result)
    if len(result.utility_over_time) > 2:
        add_timeline(report, result)
    _add_chains(report, result)
    add_diagnoses(report, result)
    report.section("Tasks")
    tasks = result.tasks[[*_TASK, *_RESPONSES]]
    report.table(None, tasks, "Where each task ended, and its jobs. All columns: tasks.csv.")
    report.section("Nodes")
    report.table(None, result.nodes, "Means over time. Each sample: nodes_over_time.csv.")
    add_characterization(report, result)
    report.section("Totals", "To get these numbers again, give this folder to qosdx run.")
    totals = pd.DataFrame(result.totals.items(), columns=["total", "value"], dtype=object)
    report.table(None, totals, "run.json has these, the seed, versions and hashes of the inputs.")
    report.write()


def add_timeline(report: Report, result: Result) -> None:
    report.section("Timeline")
    report.figure(
        "timeline",
        plot_timeline(result),
        f"The run with seed {result.seed}, as it really went; the manager saw only its monitors.",
    )
    if len(result.incidents):
        report.section("Incidents")
        incidents = result.incidents[[*_INCIDENT, "time_to_recover_s", "utility_lost_pct"]]
        incidents = incidents.assign(actions=incidents["actions"].map(_without_levels))
        if not incidents["diagnosis"].any():
            incidents = incidents.drop(columns="diagnosis")
        report.table(
            None,
            incidents,
            "Each fault, its diagnosis, and the actions that it drew. incidents.csv lists "
            "the changes of level too. Recovery is the end of the first spell of misses that the "
            "fault caused; 0 means that there was none.",
        )


def _without_levels(actions: str) -> str:
    """Shorten an incident's list of actions, by giving only the number of its changes of level."""
    listed = actions.split("; ") if actions else []
    others = [each for each in listed if not each.startswith(("lower_qos ", "raise_qos "))]
    if changes := len(listed) - len(others):
        others.append(f"{counted(changes, 'change')} of level")
    return "; ".join(others)


def _add_chains(report: Report, result: Result) -> None:
    if result.chains.empty:
        return
    cut = f" Only the {MOST_CHAINS} that lost most are drawn." * (len(result.chains) > MOST_CHAINS)
    report.section("Chains")
    report.figure(
        "graphs",
        plot_graphs(result),
        "Each stage has its mean response time, and the node on which it ended. The critical path "
        "is blue. A percentage says in how many of the completed instances an edge was on it.",
    )
    report.figure(
        "chains",
        plot_chains(result),
        "The mean latency of the completed instances, or the age of periodic data, split by the "
        f"mean time in each stage and on each hop of the critical path.{cut}",
    )
    is_graph = result.chains["communication"] == "trigger"
    if is_graph.any():
        graphs = result.chains.loc[is_graph, [*_CHAIN, *_LATENCIES]]
        report.table(None, graphs, "Each chain's instances. All columns: chains.csv.")
    if not is_graph.all():
        columns = ["chain", "communication", "stale_pct", "utility_lost_pct", "deadline_ms", *_AGES]
        report.table(None, result.chains.loc[~is_graph, columns], _PERIODIC)
    report.table(None, result.stages, "Mean times, and losses. A hop leads to its row's stage.")


def add_characterization(report: Report, result: Result) -> None:
    if result.windows.empty:
        return
    report.section("Characterization", findings.of_characterization(result))
    report.figure(
        "energy",
        energy_by_window(result.windows),
        "The variation of the nodes' measured CPU load, by class, window by window.",
    )
    changed = result.windows[result.windows["change"] != ""]
    report.bullets(f"Window {row.window}: {row.change}" for row in changed.itertuples())


def _add_jobs(report: Report, folder: Path, result: Result) -> None:
    if result.traced_ns is None:
        return
    write_text(folder / "trace.json", json.dumps(chrome_trace(result, *result.traced_ns)))
    rows = len(result.jobs[["node", "task"]].drop_duplicates())
    cut = f" Only the first {MOST_ROWS} of {rows:,} rows are drawn." * (rows > MOST_ROWS)
    report.section("Schedule")
    report.figure(
        "gantt",
        plot_gantt(result),
        f"Job by job.{cut} To zoom in, open trace.json at ui.perfetto.dev.",
    )
