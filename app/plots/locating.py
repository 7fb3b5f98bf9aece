"""How often each method finds the faulty target of an incident."""

import numpy as np
from matplotlib.figure import Figure

from qosdx.diagnosis import IncidentEvaluation
from qosdx.diagnosis.locating.untrained import BASELINES
from qosdx.plots.style import BLUE, GREY, WIDTH_IN, label, styled

_PANELS = {"top1": "Faulty target ranked first", "top3": "Among the first three"}


@styled
def located(found: IncidentEvaluation) -> Figure:
    """Each method's share of the incidents with its 95% interval. The baselines are grey."""
    summary = found.summary
    figure = Figure(figsize=(WIDTH_IN, 1.1 + 0.3 * len(summary)))
    places = np.arange(len(summary))
    colours = [GREY if name in BASELINES else BLUE for name in summary.index]
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (score, title) in zip(panels, _PANELS.items(), strict=True):
        axes.hlines(places, summary[f"{score}_low"], summary[f"{score}_high"], colors=colours)
        axes.scatter(summary[score], places, color=colours, clip_on=False)
        axes.set(title=title, xlim=(0, 1), xlabel="Share of the incidents")
    panels[0].set_yticks(places, [label(name) for name in summary.index])
    panels[0].set_ylim(len(summary) - 0.5, -0.5)
    return figure
