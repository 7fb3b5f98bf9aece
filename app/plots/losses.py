"""Where the utility went: one stacked bar for each manager."""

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

_NAMED_PARTS = 6  # The palette has so many colours before its grey, which the other parts share.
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
    """Draw a table like `Comparison.losses`: by kind on the left, and by cause on the right."""
    figure = Figure(figsize=(WIDTH_IN, 1.7 + 0.32 * losses.shape[1]))
    panels = figure.subplots(1, 2, sharey=True, sharex=True)
    for axes, split in zip(panels, ("kind", "cause"), strict=True):
        _stack(axes, losses.loc[split])
        axes.set(title=f"By {split}", xlabel="Utility lost (%)")
    name_rows(panels[0], list(losses))
    return figure


def _colours(parts: list[str]) -> list[str]:
    """Return a different colour for each part: its usual one, or else the first that is free."""
    taken = [_USUAL_COLOURS.get(part) for part in parts]
    free = (colour for colour in PALETTE if colour not in taken)
    return [colour or next(free) for colour in taken]


def _stack(axes: Axes, parts: pd.DataFrame) -> None:
    if len(parts) > _NAMED_PARTS + 1:
        others = parts.iloc[_NAMED_PARTS:].sum().to_frame("others").T
        parts = pd.concat([parts.iloc[:_NAMED_PARTS], others])
    starts = parts.cumsum() - parts
    for (part, widths), colour in zip(parts.iterrows(), _colours(list(parts.index)), strict=True):
        name = label(str(part).replace("_", " "))
        axes.barh(range(len(widths)), widths, 0.65, starts.loc[part], color=colour, label=name)
    below_the_axis = axes.transAxes + ScaledTranslation(0, -0.4, axes.figure.dpi_scale_trans)
    axes.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below_the_axis,
        ncols=3,
        columnspacing=1,
        handlelength=1,
    )
