"""Draws where the utility went, as one stacked bar for each manager.

The loss is split in two ways: by its *kind*, such as missed deadlines, and by the fault that was
its *cause*. Each piece of a bar is called a *part*.
"""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from qosdx.plots.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    PURPLE,
    RED,
    WIDTH_IN,
    label,
    styled,
)
from qosdx.plots.timeline import name_rows
from qosdx.vocabulary import LOSS_SPLITS, axis_label, capitalized, loss_in_words

# The palette has this many colours before its grey. Any further parts are pooled, and drawn grey.
_NAMED_PARTS = 6
_LEGEND_LINE_IN = 0.19  # A line of a legend is this many inches high.
# The commonest kinds and causes keep their colours, so that two figures can be compared.
_USUAL_COLOURS = {
    "levels": BLUE,
    "misses": ORANGE,
    "restart": GREEN,
    "migrate": RED,
    "useless_restart": PURPLE,
    "surge": BLUE,
    "heavy_input": ORANGE,
    "runaway": GREEN,
    "healthy": RED,
    "others": GREY,
}


@styled
def stacked_losses(losses: pd.DataFrame) -> Figure:
    """Return a figure of a table like `Comparison.losses`: by kind on the left, by cause right."""
    most_parts = max(len(losses.loc[split]) for split in LOSS_SPLITS)
    legend_in = _LEGEND_LINE_IN * min(most_parts, _NAMED_PARTS + 1)
    figure = Figure(figsize=(WIDTH_IN, 1.1 + legend_in + 0.32 * losses.shape[1]))
    panels = figure.subplots(1, 2, sharey=True, sharex=True)
    for axes, (split, title) in zip(panels, LOSS_SPLITS.items(), strict=True):
        _stack(axes, split, losses.loc[split])
        axes.set(title=capitalized(title), xlabel=axis_label("utility_lost_pct"))
    name_rows(panels[0], list(losses))
    return figure


def _colours(parts: list[str]) -> list[str]:
    """Return a different colour for each part: its usual one, or else the first that is free."""
    taken = [_USUAL_COLOURS.get(part) for part in parts]
    free = (colour for colour in PALETTE if colour not in taken)
    return [colour or next(free) for colour in taken]


def _stack(axes: Axes, split: str, parts: pd.DataFrame) -> None:
    """Draw one split's bars and legend. `parts` has a row for each part, the largest first."""
    if len(parts) > _NAMED_PARTS + 1:
        others = parts.iloc[_NAMED_PARTS:].sum().to_frame("others").T
        parts = pd.concat([parts.iloc[:_NAMED_PARTS], others])
    starts = parts.cumsum() - parts
    for (part, widths), colour in zip(parts.iterrows(), _colours(list(parts.index)), strict=True):
        name = label(loss_in_words(split, str(part)), most=44)
        axes.barh(range(len(widths)), widths, 0.65, starts.loc[part], color=colour, label=name)
    below_the_axis = axes.transAxes + ScaledTranslation(0, -0.4, axes.figure.dpi_scale_trans)
    axes.legend(
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=below_the_axis,
        handlelength=1,
    )
