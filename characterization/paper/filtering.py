"""The paper's own baseline: filter each server by FFT, and judge what is left (sections 4 and 6).

It gives no cut-off for the filter, so three are tried.
"""

import numpy as np
import pandas as pd

from qosdx.characterization.autocorrelation import autocorrelation_at
from qosdx.characterization.samples import Floats, prepare
from qosdx.characterization.survey import Survey

SHORTEST_PERIODS_S = (1800, 3600, 7200)
_UNDERLOADED_PCT = 10.0  # the paper calls a server with a filtered mean of 6.39% negligible


def low_pass(x: Floats, shortest_period: float) -> Floats:
    """Each column without the waves that take fewer samples than that."""
    spectrum = np.fft.rfft(x, axis=0)
    spectrum[np.fft.rfftfreq(len(x)) > 1 / shortest_period] = 0
    return np.fft.irfft(spectrum, len(x), axis=0)


def filtered_classes(values: pd.DataFrame, shortest_period: float, cutoff: float) -> pd.Series:
    """Negligible by a low mean, as the paper has it, and else by the autocorrelation.

    Filtered noise is smooth too, but no longer correlated after half the shortest period.
    """
    samples = prepare(values)
    filtered, lag = (
        low_pass(samples.deviations, shortest_period),
        max(1, round(shortest_period / 2)),
    )
    is_correlated = autocorrelation_at(filtered, samples.present, lag) >= cutoff
    active = np.where(is_correlated, "deterministic", "random")
    return pd.Series(
        np.where(samples.mean < _UNDERLOADED_PCT, "negligible", active), values.columns
    )


def agreement_table(weeks: dict[str, Survey]) -> pd.DataFrame:
    """For each cut-off: the baseline's classes, and the servers on which each reading agrees."""
    first, rows = next(iter(weeks.values())), []
    for period_s in SHORTEST_PERIODS_S:
        period, cutoff = period_s / first.series.step_s, first.whole.settings.cutoff
        found = filtered_classes(first.series.values, period, cutoff)
        row = {"shortest_period_min": period_s // 60}
        row |= {kind: int((found == kind).sum()) for kind in first.whole.counts}
        same = {name: week.whole.servers["class"] == found for name, week in weeks.items()}
        rows.append(row | {f"{name}_pct": 100 * each.mean() for name, each in same.items()})
    return pd.DataFrame(rows)


def agreement_sentence(table: pd.DataFrame) -> str:
    def span(name: str) -> str:
        low, high = table[f"{name}_pct"].min(), table[f"{name}_pct"].max()
        return f"{low:.0f}%" if round(low) == round(high) else f"{low:.0f}-{high:.0f}%"

    return (
        f"With the paper's filtered baseline, over {len(table)} cut-offs, our reading agrees on "
        f"{span('ours')} of the servers, and the printed one on {span('printed')}."
    )
