"""The paper's own baseline: filter each server by FFT, and judge what is left (sections 4 and 6).

The paper does not say which cycles its low-pass filter removes, so three shortest periods are
tried.
"""

import numpy as np
import pandas as pd

from qosdx.characterization.autocorrelation import autocorrelation_at
from qosdx.characterization.samples import Floats, prepare
from qosdx.characterization.survey import Survey

SHORTEST_PERIODS_S = (1800, 3600, 7200)
# A server with a lower mean is negligible. The paper calls one with a filtered mean of 6.39% so.
_UNDERLOADED_PCT = 10.0


def low_pass(x: Floats, shortest_period: float) -> Floats:
    """Return each column without the cycles that are shorter than `shortest_period` samples."""
    spectrum = np.fft.rfft(x, axis=0)
    spectrum[np.fft.rfftfreq(len(x)) > 1 / shortest_period] = 0
    return np.fft.irfft(spectrum, len(x), axis=0)


def filtered_classes(values: pd.DataFrame, shortest_period: float, cutoff: float) -> pd.Series:
    """Return each server's class under the paper's filtered baseline.

    A server is negligible if its mean is low, as the paper has it. Otherwise the autocorrelation of
    its filtered load decides. Filtered noise is smooth too, so the lag is half the shortest period,
    after which such noise is not correlated.

    Args:
        values: The CPU load in percent, with a column for each server.
        shortest_period: The shortest cycle that the filter keeps, in samples.
        cutoff: The autocorrelation from which a server is deterministic.
    """
    samples = prepare(values)
    filtered = low_pass(samples.deviations, shortest_period)
    lag = max(1, round(shortest_period / 2))
    is_correlated = autocorrelation_at(filtered, samples.present, lag) >= cutoff
    active = np.where(is_correlated, "deterministic", "random")
    return pd.Series(
        np.where(samples.mean < _UNDERLOADED_PCT, "negligible", active), values.columns
    )


def agreement_table(weeks: dict[str, Survey]) -> pd.DataFrame:
    """Return how far each reading of the paper agrees with the filtered baseline.

    Args:
        weeks: The survey of the same week under each reading, by the reading's name.

    Returns:
        A row for each filter, with its `shortest_period_min`, and the size of each of the
        baseline's classes. Each reading's `NAME_pct` is the share of servers on which it agrees.
    """
    first = next(iter(weeks.values()))
    rows = []
    for period_s in SHORTEST_PERIODS_S:
        period, cutoff = period_s / first.series.step_s, first.whole.settings.cutoff
        found = filtered_classes(first.series.values, period, cutoff)
        row: dict[str, float] = {"shortest_period_min": period_s // 60}
        row |= {kind: int((found == kind).sum()) for kind in first.whole.counts}
        for name, week in weeks.items():
            agrees = week.whole.servers["class"] == found
            row[f"{name}_pct"] = 100 * agrees.mean()
        rows.append(row)
    return pd.DataFrame(rows)


def agreement_sentence(table: pd.DataFrame) -> str:
    """Return a sentence with each reading's range of agreement, from `agreement_table`."""

    def span(name: str) -> str:
        agreement_pct = table[f"{name}_pct"]
        low, high = agreement_pct.min(), agreement_pct.max()
        if round(low) == round(high):
            return f"{low:.0f}%"
        return f"{low:.0f}-{high:.0f}%"

    return (
        f"With the paper's filtered baseline, over {len(table)} cut-offs, our reading agrees on "
        f"{span('ours')} of the servers, and the printed one on {span('printed')}."
    )
