"""Writes the folder of one run: its stored tables, and a report. The demo reuses parts of it."""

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
from qosdx.vocabulary import UTILITY_LOST, actions_in_words, heading

# The report shows only these columns of the run's tables.
_INCIDENT = ["start_s", "cause", "target", "time_to_detect_s", "diagnosis", "actions"]
_TASK = ["task", "nodes", "level", "released", "completed", "deadline_misses", "utility_lost_pct"]
_RESPONSES = ["p50_response_ms", "p99_response_ms", "worst_response_ms"]
_CHAIN = ["chain", "released", "completed_late", "lost", "utility_lost_pct", "deadline_ms"]
_LATENCIES = ["mean_latency_ms", "p99_latency_ms", "worst_latency_ms"]
_AGES = ["max_reaction_ms", "max_age_ms", "max_reduced_age_ms"]
_PERIODIC = (
    "These chains have periodic stages. The reaction time (MRT in the literature) runs from an "
    "event that just misses a sample to the first output that shows it. The data age (MDA) runs "
    "from a sample until its last output is replaced, and the reduced data age (MRDA) until that "
    "output is written."
)


def save_run(result: Result, folder: str | Path, *, force: bool = False) -> None:
    """Write a run to a folder, as `qosdx run --out` does.

    The folder gets `report.html`, the run's tables as CSV, and its figures as SVG and PDF. It also
    gets the scenario and the seed, so that `qosdx run FOLDER` repeats the run. `load_run` reads the
    tables back.

    Args:
        result: The result of `run`, or of `Simulation.finish`.
        folder: Where to write. The folder is made if it does not exist.
        force: Whether to replace earlier results in that folder.

    Raises:
        InputError: If the result came from `load_run`, if the folder holds files and `force` is
            False, or if a file that the scenario was read from would be replaced.
        OSError: If the files cannot be written, as on a full disk.

    Examples:
        >>> import qosdx
        >>> scenario = qosdx.load_scenario("first-look", {"duration": "2s", "faults.script": []})
        >>> qosdx.save_run(qosdx.run(scenario), "first")
        >>> qosdx.load_run("first").totals["released"]
        360
    """
    if result.origin is None:
        raise InputError("This result was loaded from a folder. Copy that folder instead.")
    with output_folder(Path(folder), force=force, reads=result.origin.scenario.inputs) as staging:
        write_report(staging, result)


def write_report(folder: Path, result: Result) -> None:
    """Write a run's stored files, its `report.html` and its figures into `folder`."""
    write_run(result, folder)
    report = Report(folder, f"Run of {findings.title_of(result)}", findings.of_run(result))
    report.explain([result.manager], UTILITY_LOST)
    add_losses(report, losses_of_run(result), name=None)  # The run has its own losses.csv.
    _add_jobs(report, folder, result)
    if len(result.utility_over_time) > 2:
        add_timeline(report, result)
    _add_chains(report, result)
    add_diagnoses(report, result)
    report.section("Tasks")
    caption = "Each task's nodes and level at the end, and its jobs. tasks.csv has all columns."
    report.table(None, result.tasks[[*_TASK, *_RESPONSES]], caption)
    report.section("Nodes")
    report.table(None, result.nodes, "Means over time. nodes_over_time.csv has each sample.")
    add_characterization(report, result)
    report.section("Totals", "To get these numbers again, give this folder to qosdx run.")
    rows = [(heading(key), value) for key, value in result.totals.items()]
    totals = pd.DataFrame(rows, columns=["total", "value"], dtype=object)
    report.table(None, totals, "run.json has these, the seed, versions and hashes of the inputs.")
    report.write()


def add_timeline(report: Report, result: Result) -> None:
    """Add the figure of a run over time, and the table of its faults."""
    report.section("Timeline")
    report.figure(
        "timeline",
        plot_timeline(result),
        f"The run with seed {result.seed}, as it really went; the manager saw only its monitors.",
    )
    if len(result.incidents):
        report.section("Faults")
        incidents = result.incidents[[*_INCIDENT, "time_to_recover_s", "utility_lost_pct"]]
        incidents = incidents.assign(actions=incidents["actions"].map(_without_levels))
        if not incidents["diagnosis"].any():
            incidents = incidents.drop(columns="diagnosis")
        report.table(
            None,
            incidents,
            "Each fault, and the actions that it led to. incidents.csv lists the changes of QoS "
            "level too. A fault has recovered when the first spell of deadline misses that it "
            "caused ends. A time of 0 means that it caused none.",
        )


def _without_levels(actions: str) -> str:
    """Return a fault's actions in plain words, with only a count of its changes of level."""
    listed = actions.split("; ") if actions else []
    others = [each for each in listed if not each.startswith(("lower_qos ", "raise_qos "))]
    changes = len(listed) - len(others)
    if changes:
        others.append(f"{counted(changes, 'change')} of QoS level")
    return actions_in_words("; ".join(others))


def _add_chains(report: Report, result: Result) -> None:
    if result.chains.empty:
        return
    cut = ""
    if len(result.chains) > MOST_CHAINS:
        cut = f" Only the {MOST_CHAINS} chains that lost most are drawn."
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
        caption = "An instance is one pass of data through a chain. chains.csv has all columns."
        report.table(None, graphs, caption)
    if not is_graph.all():
        columns = ["chain", "communication", "stale_pct", "utility_lost_pct", "deadline_ms", *_AGES]
        report.table(None, result.chains.loc[~is_graph, columns], _PERIODIC)
    caption = "Each stage's mean times, and the instances that were lost in it or on the way to it."
    report.table(None, result.stages, caption)


def add_characterization(report: Report, result: Result) -> None:
    """Add how the nodes' load varied in each window of time, if the run has a whole window."""
    if result.windows.empty:
        return
    report.section("How the load varied", findings.of_characterization(result))
    report.figure(
        "energy",
        energy_by_window(result.windows),
        "The variance (energy) of the nodes' measured CPU load, split by kind in each window.",
    )
    changed = result.windows[result.windows["change"] != ""]
    report.bullets(f"Window {row.window}: {row.change}" for row in changed.itertuples())


def _add_jobs(report: Report, folder: Path, result: Result) -> None:
    """Add the Gantt chart and write `trace.json`, if the run has traced its jobs."""
    if result.traced_ns is None:
        return
    write_text(folder / "trace.json", json.dumps(chrome_trace(result, *result.traced_ns)))
    rows = len(result.jobs[["node", "task"]].drop_duplicates())
    cut = f" Only the first {MOST_ROWS} of {rows:,} rows are drawn." if rows > MOST_ROWS else ""
    report.section("Schedule")
    report.figure(
        "gantt",
        plot_gantt(result),
        f"Which job ran when.{cut} To zoom in, open trace.json at ui.perfetto.dev.",
    )
