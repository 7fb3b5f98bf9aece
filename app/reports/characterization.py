"""The report of `qosdx characterize`: the paper's figures and tables, for the user's servers."""

from pathlib import Path

import pandas as pd

from qosdx.characterization import Change, window_table
from qosdx.characterization.overview import SHIFT_COLUMNS, Overview
from qosdx.characterization.survey import Survey
from qosdx.core.files import write_csv
from qosdx.plots import characterization as plots
from qosdx.plots.shifts import MOST_PANELS, plot_shifts
from qosdx.reports.page import Report

_MOST_EXPLAINED, _MOST_SHIFTS = 3, 20
_YES_NO = {True: "yes", False: "no"}


def write_report(folder: Path, found: Overview, source: str) -> None:
    first, is_alone = found.surveys[0], len(found.surveys) == 1
    finding = [first.system_sentence, first.idle_sentences(most=5)[0], first.changes_sentence]
    finding = [*(finding if is_alone else [found.idle_sentence(most=5)]), found.shifts_sentence]
    report = Report(folder, f"Characterization of {source}", " ".join(finding))
    for each in found.surveys:
        report.paragraph(f"{each.series.reading} {each.input_sentence}")
    if found.notes:
        report.bullets(found.notes)
    if not is_alone:
        report.section("Across the metrics", found.idle_sentence())
        table = found.servers.assign(idle=found.servers["idle"].map(_YES_NO)).reset_index()
        report.table("across", table, "Each server's class and load, by metric.")
    _add_shifts(report, found)
    for number, each in enumerate(found.surveys, 1):
        report.prefix = f"metric{number}_" if number > 1 else ""
        if not is_alone:
            report.section(f"Metric {number}: {_metric(each)}", each.system_sentence)
        _add_metric(report, each)
        index = each.whole.global_index.rename_axis("time_s").reset_index()
        write_csv(folder / f"{report.prefix}global_index.csv", index)
    report.write()


def _add_metric(report: Report, found: Survey) -> None:
    add_servers(report, found)
    if found.hierarchy:
        _add_groups(report, found)
    if sum(window.compared for window in found.windows) > 1:
        add_changes(report, found)
    add_system(report, found)


def _add_shifts(report: Report, found: Overview) -> None:
    if found.shifts.empty:
        return
    report.section("Shifts and climbs", found.shifts_sentence)
    report.bullets(found.shift_lines(MOST_PANELS))
    caption = "The servers that changed most: their load, and the levels before and after."
    report.figure("shifts", plot_shifts(found), caption)
    table = found.shifts[SHIFT_COLUMNS]
    report.table("shifts", table, "The largest first; shifts.csv has all.", most=_MOST_SHIFTS)


def add_servers(report: Report, found: Survey) -> None:
    report.section(
        "Servers",
        "Deterministic servers follow trends and cycles, and can be forecast. Random ones are "
        "noisy or spiky, and need smoothing first. Negligible ones vary little beside the rest, "
        "which does not make them idle: a server that stays at 95% is negligible too.",
    )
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
        "The class is the highest of the three scores (the paper's table 1). Recent is "
        "the mean of a server's last tenth of samples, or of its last day. The per-server "
        f"analysis, which needs no PCA, agrees on {found.agreement_pct:.0f}% of the servers.",
    )


def add_system(report: Report, found: Survey) -> None:
    whole = found.whole
    if whole.verdict == "flat":
        return
    report.section(
        "Dimensions and energy",
        "Principal component analysis splits the servers' variation into uncorrelated dimensions. "
        f"A dimension's energy is its share of the variance. The relevant ones hold "
        f"{whole.settings.energy_pct:g}% of it, and are correlated when their autocorrelation at "
        f"lag {whole.settings.lag} reaches {whole.settings.cutoff:g}.",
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
        "The global load index. The more slowly its autocorrelation decays, the further ahead it "
        "can be forecast (the paper's figure 4).",
    )


def add_changes(report: Report, found: Survey, unit: str = "Window", first: int = 0) -> None:
    """The windows are called `unit`, and counted from `first`."""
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
        "The two indexes of the robust change test. Dotted lines are signals.",
    )
    for change in found.changes[:_MOST_EXPLAINED]:
        _add_explanation(report, found, change, unit, first)
    table = table.rename(columns={"window": unit.lower()})
    if len(found.changes) > 1:
        signals = table.loc[table["change"] != "", [unit.lower(), "start", "change"]]
        report.table("changes", signals, "Every signal.")
    table["change"] = table["change"] != ""
    for flag in ("compared", "change"):
        table[flag] = table[flag].map(_YES_NO)
    report.table("windows", table, "Every window.")


def _add_explanation(report: Report, found: Survey, change: Change, unit: str, first: int) -> None:
    after = found.windows[change.window]
    before = [window for window in found.windows[: change.window] if window.compared][-1]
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
    if lines := found.change_lines[len(found.changes) :]:
        report.bullets(lines)


def _metric(found: Survey) -> str:
    return found.series.metric or "load"
