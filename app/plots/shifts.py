"""The figure of the servers whose level of load has changed most.

A *shift* is a lasting change of one server's level, either at one time or as a steady climb.
"""

import math

import numpy as np
from matplotlib.figure import Figure

from qosdx.characterization.overview import Overview, metric_of
from qosdx.plots.characterization import unit_for
from qosdx.plots.style import BLUE, ORANGE, WIDTH_IN, label, styled

MOST_PANELS = 6
_MOST_POINTS = 750  # A longer series is averaged down to at most this many points.
_LEVEL_WINDOWS = 3  # The levels before and after a shift are drawn for this many windows.


@styled
def plot_shifts(found: Overview) -> Figure:
    """Return a panel for each of the largest shifts' servers, with the levels that were found."""
    shifts = found.shifts.fillna({"metric": "load"})
    panels = list(shifts.groupby(["server", "metric"], sort=False))[:MOST_PANELS]
    surveys = {metric_of(each.series): each for each in found.surveys}
    figure = Figure(figsize=(WIDTH_IN, 0.5 + 1.2 * len(panels)))
    longest_s = max(each.series.values.index[-1] for each in found.surveys)
    unit, unit_s = unit_for(longest_s)
    all_axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, ((server, metric), own) in zip(all_axes, panels, strict=True):
        survey = surveys[metric]
        load = survey.series.values[server].reset_index().set_axis(["s", "load"], axis=1)
        samples_per_point = math.ceil(len(load) / _MOST_POINTS)
        load = load.groupby(load.index // samples_per_point).mean()
        axes.plot(load["s"] / unit_s, load["load"], color=BLUE, lw=0.6)
        reach_s = _LEVEL_WINDOWS * survey.window_samples * survey.series.step_s
        for shift in own.itertuples():
            times_s = [shift.time_s - reach_s, shift.time_s, shift.until_s, shift.until_s + reach_s]
            levels = np.repeat([shift.before, shift.after], 2)
            axes.plot(np.divide(times_s, unit_s), levels, color=ORANGE, lw=2)
        axes.set(title=f"{label(server)}: {label(metric)}", xlim=(0, longest_s / unit_s))
    start = found.surveys[0].series.start
    since = "" if start is None else f" since {start:%Y-%m-%d %H:%M}"
    all_axes[-1].set_xlabel(unit.capitalize() + since)
    return figure
