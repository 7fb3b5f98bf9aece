"""Writes the folder of `qosdx reproduce characterization`.

The paper's method is run under two *readings*: "printed" follows its formulas to the letter, and
"ours" departs from them where they defeat the paper's purpose.
"""

from itertools import pairwise
from pathlib import Path

import pandas as pd

from qosdx.characterization import window_table
from qosdx.characterization.paper.claims import CRITERIA, Experiment, claims_sentence, readable
from qosdx.characterization.paper.cost import CLAIM, SAMPLES, cost_sentences
from qosdx.characterization.paper.filtering import agreement_sentence
from qosdx.plots import characterization as plots
from qosdx.reports.characterization import add_changes, add_servers, add_system
from qosdx.reports.page import Report
from qosdx.vocabulary import ENERGY


def write_report(
    folder: Path,
    experiments: dict[str, Experiment],
    claims: pd.DataFrame,
    filtered: pd.DataFrame,
    timings: pd.DataFrame,
    seed: int,
) -> None:
    """Write `report.html`, its tables and its figures into `folder`.

    Args:
        folder: Where the files go.
        experiments: The results under each reading, by the reading's name.
        claims: The table of `claims_table`, with a row for each of the paper's claims.
        filtered: The table of `agreement_table`, which compares with the paper's baseline.
        timings: The table of `measure_cost`.
        seed: The seed of the simulated data centre.
    """
    ours = experiments["ours"]
    finding = " ".join([claims_sentence(claims), *cost_sentences(timings)[:2]])
    report = Report(folder, "Selective resource characterization, reproduced", finding)
    report.explain([], ENERGY)
    report.paragraph(
        "The paper is by Casolari, Colajanni and Tosi. Its traces are not at hand, so this is the "
        f"bundled datacenter scenario with seed {seed}: {ours.days.input_sentence} The scenario "
        "was built to resemble the paper's testbed. It shows what each reading of the method can "
        "recover, and is no independent evidence about real data centres. Classes and dimensions "
        "are those of the first week, and figures show our reading unless they say otherwise."
    )
    report.table("claims", readable(claims), f"Does each claim hold? {CRITERIA}")
    add_system(report, ours.week)
    add_servers(report, ours.week)
    add_changes(report, ours.days, unit="Day", first=1)
    _add_paper_rule(report, ours)
    _add_printed(report, experiments["printed"])
    _add_filtered(report, filtered)
    _add_cost(report, timings)
    report.write()


def _add_paper_rule(report: Report, ours: Experiment) -> None:
    """Add the days on which the paper's own rule signals, which are those with a new verdict."""
    swaps = [
        str(after.index + 1)
        for before, after in pairwise(ours.days.windows)
        if before.characterization.verdict != after.characterization.verdict
    ]
    when = f"on day {', '.join(swaps)}" if swaps else "on no day"
    report.paragraph(f"On these centred samples, the paper's own change rule signals {when}.")


def _add_printed(report: Report, printed: Experiment) -> None:
    """Add the servers' classes and the daily energy under the formulas as printed."""
    report.section(
        "The formulas as printed",
        "Scaling every server to unit variance erases what makes a server negligible, and the "
        "scores add loadings whose signs are arbitrary. Here each eigenvector's largest loading "
        "is made positive; another choice gives other classes.",
    )
    servers = printed.week.servers.drop(columns=["idle", "peak", "samples"]).reset_index()
    report.table("printed_servers", servers, "The paper's table 1, as printed.")
    days = window_table(printed.days.windows)
    days["window"] += 1  # The paper counts days from 1.
    report.figure(
        "printed_windows",
        plots.energy_by_window(days, "Day"),
        "The paper's figure 5 with unit variance, and the signals of its own rule.",
    )


def _add_filtered(report: Report, filtered: pd.DataFrame) -> None:
    report.section(
        "The filtered baseline",
        "The paper's baseline filters each server by FFT first, and calls it negligible by a low "
        "mean. It names no cut-off, so three are tried. A server is deterministic if what is left "
        f"stays correlated for half the shortest period. {agreement_sentence(filtered)}",
    )
    caption = "The number of servers in each of the baseline's classes, and the agreement with it."
    report.table("filtered_baseline", filtered, caption)


def _add_cost(report: Report, timings: pd.DataFrame) -> None:
    report.section(
        "Cost",
        f"{CLAIM} It counts operations, and "
        "assumes a quadratic autocorrelation. These are CPU times on one core, for synthetic loads "
        f"of {SAMPLES:,} samples. The filtered analysis is the paper's baseline, and a randomized "
        "SVD stands in for its FastPCA. Classes need only lag 1.",
    )
    report.bullets(cost_sentences(timings))
    report.figure("cost", plots.cost(timings), "The paper's figure 7, measured.")
    report.table("cost", timings, "The paper's table 3, measured.")
