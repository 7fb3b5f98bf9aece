"""Intervals on paired seeds."""

import interval_coverage
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from qosdx.scenarios.experiments import paired


def test_paired_intervals_equal_scipys():
    rng = np.random.default_rng(0)
    blind = rng.uniform(2, 6, 12)
    lost = {"blind": blind, "oracle": 0.9 * blind + rng.normal(0, 0.1, 12)}
    runs = pd.DataFrame(
        {"manager": manager, "seed": seed, **dict.fromkeys(paired.METRICS, value)}
        for manager, values in lost.items()
        for seed, value in enumerate(values)
    )
    row = (
        paired.differences(runs.sample(frac=1, random_state=0)).query("manager == 'oracle'").iloc[0]
    )
    interval = stats.ttest_rel(lost["oracle"], blind).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(tuple(interval))
    ratio = stats.bootstrap(
        (lost["oracle"], blind), lambda a, b: 100 * (a.mean() / b.mean() - 1), paired=True, rng=0
    ).confidence_interval
    assert (row["relative_low_pct"], row["relative_high_pct"]) == pytest.approx(ratio, abs=0.5)


def test_the_relative_interval_is_the_jackknifes():
    """Without each seed in turn the ratios are 1, 4/5 and 3/4; Student's t for 2 is 4.303."""
    error = np.sqrt(2 / 3 * ((np.array([1, 0.8, 0.75]) - 0.85) ** 2).sum())
    found = paired.relative_pct(np.array([1, 2, 3.0]), np.array([2, 2, 3.0]))
    assert found == pytest.approx(100 * (6 / 7 - 1 + np.array([0, -4.303, 4.303]) * error), 1e-3)


def test_the_relative_interval_covers_over_90_percent_on_skewed_losses():
    assert 0.90 < interval_coverage.coverage(seeds=10, skew=1.0, trials=3000)[1] < 0.96
