"""The figure of how often each method finds the faulty part of the system in an incident."""

import numpy as np
from matplotlib.figure import Figure

from qosdx.diagnosis import IncidentEvaluation
from qosdx.diagnosis.locating.untrained import BASELINES
from qosdx.plots.style import BLUE, GREY, WIDTH_IN, label, styled
from qosdx.vocabulary import axis_label


@styled
def located(found: IncidentEvaluation) -> Figure:
    """Return a figure of each method's share of hits, with its 95% interval. Baselines are grey."""
    summary = found.summary
    figure = Figure(figsize=(WIDTH_IN, 1.1 + 0.3 * len(summary)))
    places = np.arange(len(summary))
    colours = [GREY if name in BASELINES else BLUE for name in summary.index]
    panels = figure.subplots(1, 2, sharey=True)
    for axes, score in zip(panels, ("top1", "top3"), strict=True):
        axes.hlines(places, summary[f"{score}_low"], summary[f"{score}_high"], colors=colours)
        axes.scatter(summary[score], places, color=colours, clip_on=False)
        axes.set(title=axis_label(score), xlim=(0, 1), xlabel="Share of the incidents")
    panels[0].set_yticks(places, [label(name) for name in summary.index])
    panels[0].set_ylim(len(summary) - 0.5, -0.5)
    return figure
