"""This script measures when diagnosis pays, and writes docs/when-diagnosis-pays.md.

It compares managers that diagnose with `blind`, which does not, under plain and under rich
monitors. It takes about half an hour on two cores. Finished work is kept in
build/when-diagnosis-pays/, so an interrupted study resumes. Delete that folder after changing the
simulator or the manager.
"""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.pays import plain, rich
from benchmarks.support import against_blind
from qosdx.core.files import write_text
from qosdx.plots.managers import look
from qosdx.plots.style import save, styled
from qosdx.reports.benchmark import markdown

DOCS = Path(__file__).resolve().parents[2] / "docs"


@styled
def draw(table: pd.DataFrame) -> Figure:
    """Return a figure of the differences from `blind` in lost utility, with one panel a factor."""
    figure = Figure(figsize=(9, 3.4))
    panels = figure.subplots(1, table["factor"].nunique(), sharey=True)
    for axes, (factor, cells) in zip(panels, table.groupby("factor", sort=False), strict=True):
        values = list(cells["value"].unique())
        for manager, rows in cells.groupby("manager"):
            x = rows["value"].map(values.index) + (0.08 if manager == "oracle" else -0.08)
            half = rows["relative_high_pct"] - rows["relative_pct"]
            axes.errorbar(x, rows["relative_pct"], half, label=manager, ms=4, **look(manager))
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set_xticks(range(len(values)), values)
        axes.set(xlim=(-0.5, len(values) - 0.5), xlabel=factor)
    panels[0].set_ylabel("Utility lost against blind (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def factor_table(table: pd.DataFrame) -> str:
    """Return a Markdown table of the differences from `blind`, for the varied values only."""
    varied = table[table["varied"]]
    varied = varied.assign(text=[against_blind(row) for row in varied.itertuples()])
    wide = varied.pivot_table("text", ["factor", "value"], "manager", "first", "-", sort=False)
    return markdown(wide.reset_index().rename(columns={"factor": "Factor", "value": "Value"}))


def main() -> None:
    benchmarks = {name: plain.benchmark(name) for name in plain.METHODS}
    factors = plain.by_factor(benchmarks["confusable-plain"])
    # The figure leaves out the oracle with 0% accuracy, whose loss would dwarf the others.
    drawn = factors[factors["value"] != "0"]
    save(draw(drawn), DOCS / "figures" / "when-diagnosis-pays.svg")
    template = (Path(__file__).parent / "page.md").read_text(encoding="utf-8")
    page = template.format(
        confusable=plain.tables(benchmarks["confusable-plain"]),
        reference=plain.tables(benchmarks["reference-plain"]),
        factors=factor_table(factors),
        rich=rich.table(),
    )
    write_text(DOCS / "when-diagnosis-pays.md", page)


if __name__ == "__main__":
    main()
