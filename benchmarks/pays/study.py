"""This script measures when diagnosis pays, and writes docs/when-diagnosis-pays.md.

It compares managers that diagnose with `blind`, which does not, under plain and under rich
monitors. It takes about an hour on two cores. Finished work is kept in
build/when-diagnosis-pays/, so an interrupted study resumes. Delete that folder after changing the
simulator or the manager.
"""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import qosdx
from benchmarks.pays import plain, rich
from benchmarks.support import against_blind, loss_gaps
from qosdx.core.files import write_text
from qosdx.plots.style import BLUE, GREY, ORANGE, save, styled
from qosdx.reports.benchmark.tables import markdown
from qosdx.vocabulary import LOSSES

DOCS = Path(__file__).resolve().parents[2] / "docs"
LOST = "utility_lost_pct"
# The figure shows the untrained baseline, our best learner and the true cause. The README has it
# too, so its labels use none of the project's names.
DRAWN = {
    "heuristic": ("untrained rules", ORANGE, "s"),
    "forest": ("a random forest", BLUE, "o"),
    "oracle": ("an oracle that knows it", GREY, "D"),
}
ROW_NAMES = {
    "confusable-plain": "Tasks can be replicated,\nstuck threads recover",
    "confusable-lasting": "Tasks can be replicated,\nstuck threads need a restart",
    "confusable-stateful": "Tasks cannot be replicated,\nstuck threads recover",
    plain.PAYS: "Tasks cannot be replicated,\nstuck threads need a restart",
    "reference-plain": "Ten kinds of fault,\nand all actions are cheap",
}


def gaps(runs: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Return each manager's difference in lost utility from a baseline, and its seeds won."""
    found = loss_gaps(qosdx.Comparison(runs), baseline).set_index("manager")
    lost = runs.pivot(index="seed", columns="manager", values=LOST)
    return found.assign(won=lost.lt(lost[baseline], axis=0).sum())


def in_the_loop(cells: Mapping[str, pd.DataFrame], with_search: bool = False) -> str:
    """Return a Markdown table with a row for each manager in each scenario."""
    rows = []
    for name, runs in cells.items():
        of_blind, of_rule = gaps(runs, "blind"), gaps(runs, "heuristic")
        for mean in qosdx.Comparison(runs).means.itertuples():
            manager, is_first = mean.manager, mean.manager == "blind"
            row = {
                "Scenario": name if is_first else "",
                "Manager": manager,
                "Utility lost (%)": f"{mean.utility_lost_pct:.2f}",
                "Difference from blind (%)": ""
                if is_first
                else against_blind(of_blind.loc[manager]),
                "Seeds won": "" if is_first else str(of_blind["won"][manager]),
                "Deadline misses (%)": f"{mean.miss_pct:.2f}",
                "Actions": f"{mean.actions:,.0f}",
            }
            if with_search:
                row["Actions weighed per alarm"] = f"{mean.candidates_per_alarm:.0f}"
            else:
                is_shown = manager not in ("blind", "heuristic")
                row["Difference from heuristic (%)"] = (
                    against_blind(of_rule.loc[manager]) if is_shown else ""
                )
            rows.append(row)
    return markdown(pd.DataFrame(rows))


def losses(runs: pd.DataFrame) -> str:
    """Return a Markdown table of each manager's loss by kind."""
    # A manager's runs have no column for a kind of loss that never occurred in them.
    by_kind = qosdx.Comparison(runs.fillna(0)).losses.loc["kind"].rename(index=LOSSES)
    return markdown(by_kind.map("{:.2f}".format).rename_axis("How it was lost").reset_index())


def factors() -> str:
    """Return a Markdown table of the differences from `blind`, for one setting at a time."""
    rows = []
    for setting, runs in plain.by_factor():
        found = {gap.Index: against_blind(gap) for gap in gaps(runs, "blind").itertuples()}
        rows.append([setting, found.get("forest", ""), found.get("oracle", "")])
    return markdown(pd.DataFrame(rows, columns=["Changed setting", "forest", "oracle"]))


@styled
def draw(cells: Mapping[str, pd.DataFrame]) -> Figure:
    """Return a figure of the differences from `blind` in lost utility, with a row a scenario."""
    figure = Figure(figsize=(8, 3.9))
    axes = figure.subplots()
    for place, (manager, (name, colour, marker)) in enumerate(DRAWN.items()):
        found = pd.DataFrame([gaps(cells[cell], "blind").loc[manager] for cell in ROW_NAMES])
        heights = [row + 0.2 * (place - 1) for row in range(len(ROW_NAMES))]
        half_widths = found["relative_high_pct"] - found["relative_pct"]
        look = {"color": colour, "marker": marker, "markersize": 5, "linestyle": ""}
        axes.errorbar(found["relative_pct"], heights, xerr=half_widths, label=name, **look)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(ROW_NAMES)), list(ROW_NAMES.values()))
    axes.set_ylim(len(ROW_NAMES) - 0.5, -0.5)
    axes.set_xlabel(
        "Utility lost, compared with no diagnosis (%)\nLeft is better. Bars are 95% intervals."
    )
    figure.legend(title="The cause is named by", loc="outside upper right", ncols=len(DRAWN))
    return figure


def main() -> None:
    cells = {cell: plain.runs(cell) for cell in plain.CELLS}
    save(draw(cells), DOCS / "figures" / "when-diagnosis-pays.svg")
    tables = {
        "cells": in_the_loop(cells),
        "losses": losses(cells[plain.PAYS]),
        "rich": in_the_loop({name: rich.runs(name) for name in rich.SCENARIOS}, with_search=True),
        "factors": factors(),
    }
    template = (Path(__file__).parent / "page.md").read_text(encoding="utf-8")
    page = template.format(**{name: text.rstrip() for name, text in tables.items()})
    write_text(DOCS / "when-diagnosis-pays.md", page)


if __name__ == "__main__":
    main()
