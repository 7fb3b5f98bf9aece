"""What the charts over time have in common: their axes, their curves, and the two futures."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from qosdx.lab import words
from qosdx.lab.work.jobs import Futures
from qosdx.plots.style import BLUE, RED

POINTS = 300  # A curve has at most so many, and more readings are averaged.
LEFT_PX, RIGHT_PX = 52, 24
FONT = {"fontSize": "0.87rem"}  # In this unit it grows with the page.
_FLOORS_PCT = (90, 80, 50, 0)  # The axis of utility begins at the first that leaves nothing out.

Series = dict[str, Any]
Curve = Sequence[tuple[float, float]]


def over_time(
    series: list[Series], start_s: float, end_s: float, floor_pct: int = 0
) -> dict[str, Any]:
    """Return ECharts' options for percentages, whose times are in the unit that suits `end_s`."""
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
    """Return where the axis of utility begins, so that small losses can be seen too."""
    values = [value for each in series if each["type"] == "line" for _, value in each["data"]]
    return next(floor for floor in _FLOORS_PCT if floor <= max(0, min(values, default=0)))


def line(name: str, colour: str, points: list[list[float]], dashes: str = "solid") -> Series:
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
    """Return at most `POINTS` for so many steps. A step in which no job was due is left out."""
    values = np.reshape(points, (-1, 2))
    values = values[~np.isnan(values[:, 1])]
    groups = np.arange(len(values)) // math.ceil(max(1, steps) / POINTS)
    counts = np.bincount(groups)
    times, shares = (np.bincount(groups, column) / counts for column in values.T)
    return list(np.column_stack([(times / unit_s).round(4), shares.round(1)]).tolist())


def both_futures(futures: Futures, start_s: float, end_s: float, step_s: float) -> list[Series]:
    """Return a line for each future, between two times."""
    unit_s, _ = words.time_unit(end_s)
    steps = round((end_s - start_s) / step_s)

    def points(curve: Curve) -> list[list[float]]:
        return averaged([each for each in curve if start_s <= each[0] <= end_s], steps, unit_s)

    return [
        line("with its answer", BLUE, points(futures.managers.utility), "dotted") | {"z": 4},
        line("with yours", RED, points(futures.students.utility)),
    ]


def futures_in_words(futures: Futures) -> str:
    """Return what the whole run loses in each future."""
    return (
        f"With the manager's answer at {words.moment(futures.alarm_s)} the whole run loses "
        f"{futures.managers.lost_pct:.2f}%. With yours "
        f"({words.actions('; '.join(futures.actions))}) it loses {futures.students.lost_pct:.2f}%."
    )
