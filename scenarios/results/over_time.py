"""The tables of a run over time, which are made from the recorder's samples.

A sample holds true running totals, without the monitors' noise. An *interval* is the time between
two samples, and is known by the time at which it ends.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from qosdx.core.units import SECOND
from qosdx.scenarios.wiring.recorder import NodeMeters, Sample

_DIGITS = 4


def node_columns(samples: Sequence[Sample]) -> dict[str, np.ndarray]:
    """Return the measures of `nodes_over_time`, by the names of their columns.

    Each array has a row for each interval between the samples, and a column for each node.
    """
    spans_ns = np.diff([sample.time_ns for sample in samples])[:, None]
    # The axes of this array are the meter, the sample and the node.
    meters = np.array([sample.nodes for sample in samples]).transpose(2, 0, 1)
    at_end = dict(zip(NodeMeters._fields, meters[:, 1:], strict=True))
    added = dict(zip(NodeMeters._fields, np.diff(meters, axis=1), strict=True))
    return {
        "cpu_pct": 100 * added["cpu_ns"] / spans_ns,
        "memory_pct": 100 * at_end["memory"],
        "miss_pct": 100 * np.minimum(1, added["missed"] / np.maximum(1, added["released"])),
        "qos_pct": 100 * at_end["quality"],
        "power_w": added["energy_j"] / spans_ns * SECOND,
    }


def utility_pct(samples: Sequence[Sample]) -> np.ndarray:
    """Return each interval's utility as a percentage of the best, or NaN if no job ended in it."""
    earned = np.diff([sample.utility_ns for sample in samples])
    best = np.diff([sample.best_utility_ns for sample in samples])
    return 100 * np.divide(earned, best, out=np.full(len(best), np.nan), where=best > 0)


def nodes_over_time(samples: Sequence[Sample], names: list[str]) -> pd.DataFrame:
    """Return a row for each node and each interval, which ends at `time_s`."""
    columns = node_columns(samples)
    node_of_row = np.tile(range(len(names)), len(samples) - 1)
    return pd.DataFrame(
        {
            "time_s": np.repeat(_ends_s(samples), len(names)),
            "node": pd.Index(names).take(node_of_row),
            **{name: values.ravel().round(_DIGITS) for name, values in columns.items()},
        }
    )


def utility_over_time(samples: Sequence[Sample]) -> pd.DataFrame:
    """Return the `utility_pct` of each interval, which ends at `time_s`."""
    earned_pct = utility_pct(samples).round(_DIGITS)
    return pd.DataFrame({"time_s": _ends_s(samples), "utility_pct": earned_pct})


def by_node(over_time: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return one column of `nodes_over_time`, with a row for each time and a column for a node."""
    times_s = over_time["time_s"].unique()
    values = over_time[column].to_numpy().reshape(len(times_s), -1)
    return pd.DataFrame(values, times_s, over_time["node"][: values.shape[1]])


def _ends_s(samples: Sequence[Sample]) -> np.ndarray:
    return np.array([sample.time_ns for sample in samples[1:]]) / SECOND
