"""Writes the folder of `qosdx characterize`: the paper's figures and tables, for a user's servers.

A `Survey` is the analysis of one metric, and an `Overview` holds one for each metric that was read.
A *change of dynamics* is a change in how the whole system's load varies. A *shift* is a lasting
change in one server's level.
"""

from pathlib import Path

import pandas as pd

from qosdx.characterization import Change, window_table
from qosdx.characterization.overview import SHIFT_COLUMNS, Overview
from qosdx.characterization.survey import Survey
from qosdx.core.files import write_csv
from qosdx.plots import characterization as plots
from qosdx.plots.shifts import MOST_PANELS, plot_shifts
from qosdx.reports.page import Report
from qosdx.vocabulary import ENERGY, SERVER_CLASSES

_MOST_EXPLAINED = 3  # This many changes of dynamics get a paragraph and a figure of their own.
_MOST_SHIFTS = 20  # The table of shifts shows this many rows.
_YES_NO = {True: "yes", False: "no"}


def write_report(folder: Path, found: Overview, source: str) -> None:
    """Write `report.html`, its tables and its figures into `folder`. `source` names the input."""
    has_one_metric = len(found.surveys) == 1
    report = Report(folder, f"Characterization of {source}", _finding(found))
    report.explain([], SERVER_CLASSES, ENERGY)
    for each in found.surveys:
        report.paragraph(f"{each.series.reading} {each.input_sentence}")
    if found.notes:
        report.bullets(found.notes)
    if not has_one_metric:
        report.section("Across the metrics", found.idle_sentence())
        table = found.servers.assign(idle=found.servers["idle"].map(_YES_NO)).reset_index()
        report.table("across", table, "Each server's class and load, by metric.")
    _add_shifts(report, found)
    for number, each in enumerate(found.surveys, 1):
        report.prefix = f"metric{number}_" if number > 1 else ""
        if not has_one_metric:
            report.section(f"Metric {number}: {_metric(each)}", each.system_sentence)
        _add_metric(report, each)
        index = each.whole.global_index.rename_axis("time_s").reset_index()
        write_csv(folder / f"{report.prefix}global_index.csv", index)
    report.write()


def _finding(found: Overview) -> str:
    if len(found.surveys) > 1:
        return f"{found.idle_sentence(most=5)} {found.shifts_sentence}"
    [survey] = found.surveys
    idle = survey.idle_sentences(most=5)[0]
    return f"{survey.system_sentence} {idle} {survey.changes_sentence} {found.shifts_sentence}"


def _add_metric(report: Report, found: Survey) -> None:
    """Add all the sections on one metric."""
    add_servers(report, found)
    if found.hierarchy:
        _add_groups(report, found)
    if sum(window.compared for window in found.windows) > 1:
        add_changes(report, found)
    add_system(report, found)


def _add_shifts(report: Report, found: Overview) -> None:
    if found.shifts.empty:
        return
    report.section("Lasting changes of a server's level", found.shifts_sentence)
    report.bullets(found.shift_lines(MOST_PANELS))
    caption = "The servers that changed most: their load, and the levels before and after."
    report.figure("shifts", plot_shifts(found), caption)
    table = found.shifts[SHIFT_COLUMNS]
    report.table("shifts", table, "The largest first; shifts.csv has all.", most=_MOST_SHIFTS)


def add_servers(report: Report, found: Survey) -> None:
    """Add the idle servers, a map of all servers, and a table of their classes and loads."""
    report.section("Servers")
    report.bullets(found.idle_sentences())
    report.figure(
        "servers",
        plots.server_map(found.servers, found.limit and found.limit.mean, _metric(found)),
        "Each mark is a server. Check an idle server's peak before you retire it.",
    )
    table = found.servers.round({f"{kind}_score": 4 for kind in found.whole.counts})
    table["idle"] = table["idle"].map(_YES_NO)
    report.table(
        "servers",
        table.reset_index(),
        "A server's class is the one with its highest score (the paper's table 1). The recent mean "
        "is that of its last tenth of samples, or of its last day. An analysis of each server on "
        f"its own, without PCA, agrees on {found.agreement_pct:.0f}% of the servers.",
    )


def add_system(report: Report, found: Survey) -> None:
    """Add the principal components of the servers' load, unless nothing varies."""
    whole = found.whole
    if whole.verdict == "flat":
        return
    report.section(
        "Dimensions and energy",
        "A dimension's energy is its share of the variance. The relevant dimensions hold "
        f"{whole.settings.energy_pct:g}% of it. One of them is correlated, and its energy counts "
        f"as deterministic, if its autocorrelation at lag {whole.settings.lag} reaches "
        f"{whole.settings.cutoff:g}. The energy of the other relevant ones counts as random.",
    )
    split = pd.DataFrame([whole.energy]).add_suffix("_pct")
    report.table("energy", split, "Energy by class of dimension (the paper's table 2).")
    report.figure(
        "dimensions",
        plots.energy_by_dimension(whole),
        f"Relevant dimensions: {whole.relevant_dimensions} of {len(whole.dimensions)} "
        "(the paper's figures 1 and 3).",
    )
    report.table("dimensions", whole.dimensions.reset_index(), "The dimensions, strongest first.")
    report.figure(
        "reconstruction",
        plots.fidelity(whole),
        "How well the first dimensions rebuild a server: the median of each class, and the band "
        "from its 10th to its 90th percentile (the paper's figure 2).",
    )
    report.figure(
        "global_index",
        plots.global_index(whole, found.series.step_s, _metric(found)),
        "The mean load of all servers. The more slowly its autocorrelation decays, the further "
        "ahead it can be forecast (the paper's figure 4).",
    )


def add_changes(report: Report, found: Survey, unit: str = "Window", first: int = 0) -> None:
    """Add the changes of dynamics, with the energy and the test's measures in each window.

    Args:
        report: The page to add to.
        found: The analysis of one metric.
        unit: What a window is called, such as "Day".
        first: The number that the first window is given.
    """
    report.section("Changes of dynamics", found.changes_sentence)
    table = window_table(found.windows)
    table["start"] = [found.window_start(window) for window in table["window"]]
    table["window"] += first
    report.figure(
        "windows",
        plots.energy_by_window(table, unit),
        "Energy by window (the paper's figure 5).",
    )
    report.figure(
        "indexes",
        plots.indexes_by_window(table, _metric(found), unit),
        "The two measures that the robust rule watches. A dotted line marks a signalled change.",
    )
    for change in found.changes[:_MOST_EXPLAINED]:
        _add_explanation(report, found, change, unit, first)
    table = table.rename(columns={"window": unit.lower()})
    if len(found.changes) > 1:
        signals = table.loc[table["change"] != "", [unit.lower(), "start", "change"]]
        report.table("changes", signals, "Every change that was signalled.")
    table["change"] = table["change"] != ""
    for flag in ("compared", "change"):
        table[flag] = table[flag].map(_YES_NO)
    report.table("windows", table, "Every window.")


def _add_explanation(report: Report, found: Survey, change: Change, unit: str, first: int) -> None:
    """Add one change in words, with a figure of the servers' classes before and after it."""
    after = found.windows[change.window]
    earlier = [window for window in found.windows[: change.window] if window.compared]
    before = earlier[-1]
    sides = {f"{unit} {side.index + first}": side.characterization for side in (before, after)}
    when = f"{unit} {after.index + first} ({found.window_start(after.index)})"
    report.paragraph(f"{when}: {change.summary}")
    report.figure(
        f"change_{after.index + first}",
        plots.classes_around_change(sides, _metric(found)),
        "The servers of each class, before and after (the paper's figure 6).",
    )


def _add_groups(report: Report, found: Survey) -> None:
    report.section(
        "Groups",
        "Each group is analysed on its own. The groups' mean loads are then classified as servers "
        "are, which shows the groups that drive the system.",
    )
    report.table("groups", found.groups, "The groups.")
    # The lines on the whole system's changes come first, and those on the groups after them.
    lines = found.change_lines[len(found.changes) :]
    if lines:
        report.bullets(lines)


def _metric(found: Survey) -> str:
    return found.series.metric or "load"
