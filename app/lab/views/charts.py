"""The axes and the curves that the lab's charts over time have in common.

The charts are drawn by the JavaScript library ECharts, from dictionaries of options. A series is
the options of one curve. The two futures are a run as it goes with the manager's answer to an
alarm, and as it goes with the student's.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from qosdx.lab import words
from qosdx.lab.work.jobs import Futures
from qosdx.plots.style import BLUE, RED

POINTS = 300  # A curve has at most this many points. If there are more steps, they are averaged.
LEFT_PX, RIGHT_PX = 52, 24  # These are the margins beside a chart's plotting area.
FONT = {"fontSize": "0.87rem"}  # A size in rem grows with the page, as on a projector.
_FLOORS_PCT = (90, 80, 50, 0)  # The axis of utility begins at one of these values.

Series = dict[str, Any]
Curve = Sequence[tuple[float, float]]  # Each point has a time in seconds, and a percentage.


def over_time(
    series: list[Series], start_s: float, end_s: float, floor_pct: int = 0
) -> dict[str, Any]:
    """Return ECharts' options for a chart of percentages over time.

    Args:
        series: The curves. Their times must be in the unit of `words.time_unit(end_s)`.
        start_s: The time at the left end of the chart.
        end_s: The time at the right end.
        floor_pct: The value at the bottom of the chart. The top is at 100%.
    """
    unit_s, unit = words.time_unit(end_s)
    return {
        "animation": False,
        "grid": {
            "left": LEFT_PX,
            "right": RIGHT_PX,
            "top": 24,
            "bottom": 22,
            "outerBoundsMode": "none",
        },
        "legend": {
            "type": "scroll",
            "top": 0,
            "right": RIGHT_PX,
            "padding": 0,
            "itemHeight": 10,
            "selectedMode": False,
            "textStyle": FONT,
        },
        "xAxis": {
            "min": round(start_s / unit_s, 3),
            "max": round(end_s / unit_s, 3),
            "splitLine": {"show": False},
            "axisLabel": {"formatter": f"{{value}} {unit}", "hideOverlap": True, **FONT},
        },
        "yAxis": {
            "min": floor_pct,
            "max": 100,
            "interval": (100 - floor_pct) / 2,
            "axisLabel": {"formatter": "{value}%", **FONT},
        },
        "series": series,
    }


def floor_of(series: list[Series]) -> int:
    """Return the highest of a few floors that cuts off no line, so that small losses show too."""
    values = []
    for each in series:
        if each["type"] == "line":
            values += [value for _, value in each["data"]]
    lowest_pct = max(0, min(values, default=0))
    return next(floor for floor in _FLOORS_PCT if floor <= lowest_pct)


def line(name: str, colour: str, points: list[list[float]], dashes: str = "solid") -> Series:
    """Return the series of one line.

    Args:
        name: The line's name in the legend.
        colour: A CSS colour.
        points: Each point's time and value, as `averaged` returns them.
        dashes: "solid", "dashed" or "dotted".
    """
    return {
        "name": name,
        "type": "line",
        "color": colour,
        "data": points,
        "symbol": "circle",
        "showSymbol": len(points) == 1,
        "lineStyle": {"type": dashes},
    }


def averaged(points: Curve, steps: int, unit_s: int) -> list[list[float]]:
    """Return the points to draw for a curve, with neighbours averaged so that `POINTS` suffice.

    Args:
        points: Each step's time in seconds, and its value. A NaN value, as of a step in which no
            job was due, is left out.
        steps: The number of steps that the whole chart spans, which may be more than are given.
        unit_s: The number of seconds in the unit of the returned times.
    """
    values = np.reshape(points, (-1, 2))
    values = values[~np.isnan(values[:, 1])]
    steps_per_point = math.ceil(max(1, steps) / POINTS)
    groups = np.arange(len(values)) // steps_per_point
    counts = np.bincount(groups)
    times, shares = (np.bincount(groups, column) / counts for column in values.T)
    return list(np.column_stack([(times / unit_s).round(4), shares.round(1)]).tolist())


def both_futures(futures: Futures, start_s: float, end_s: float, step_s: float) -> list[Series]:
    """Return a line for each of the two futures, from `start_s` to `end_s`.

    Args:
        futures: The utility over time with the manager's answer, and with the student's.
        start_s: The time at which the lines begin.
        end_s: The time at which they end.
        step_s: The length of one of the run's steps.
    """
    unit_s, _ = words.time_unit(end_s)
    steps = round((end_s - start_s) / step_s)

    def points(curve: Curve) -> list[list[float]]:
        return averaged([each for each in curve if start_s <= each[0] <= end_s], steps, unit_s)

    return [
        line("with its answer", BLUE, points(futures.managers.utility), "dotted") | {"z": 4},
        line("with yours", RED, points(futures.students.utility)),
    ]


def futures_in_words(futures: Futures) -> str:
    """Return two sentences that say how much utility the whole run loses in each future."""
    return (
        f"With the manager's answer at {words.moment(futures.alarm_s)} the whole run loses "
        f"{futures.managers.lost_pct:.2f}%. With yours "
        f"({words.actions('; '.join(futures.actions))}) it loses {futures.students.lost_pct:.2f}%."
    )
