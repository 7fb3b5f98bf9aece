"""Intervals on paired seeds."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.manager import interval_coverage
from qosdx import Comparison, findings
from qosdx.plots.managers import paired_differences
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


def compared(blind, oracle):
    rows = (
        {"manager": manager, "seed": seed, **dict.fromkeys(paired.METRICS, value)}
        for manager, values in {"blind": blind, "oracle": oracle}.items()
        for seed, value in enumerate(values)
    )
    return Comparison(pd.DataFrame(rows))


def test_sentence_table_and_plot_show_one_interval_and_the_verdict_follows_from_it():
    """Student's interval of the difference holds zero here, and the relative one does not."""
    found = compared([1, 2, 4, 20], [1.2, 2.3, 4.9, 24])
    [row] = found.differences.query("manager == 'oracle' and metric == 'miss_pct'").itertuples()
    assert row.low < 0 < row.relative_low_pct
    interval = f"{row.relative_low_pct:+.1f}% to {row.relative_high_pct:+.1f}%"
    in_words = f"{row.relative_low_pct:.1f}% more to {row.relative_high_pct:.1f}% more"
    assert f"20.0% more (95% interval: {in_words})" in findings.of_comparison(found, "it")
    assert findings.against_baseline(found, ["miss_pct"])["95% interval"].tolist() == [interval]
    [bar] = paired_differences(found, "blind").axes[0].collections[0].get_segments()
    assert bar[:, 0] == pytest.approx([row.relative_low_pct, row.relative_high_pct])


def test_against_a_baseline_that_lost_nothing_the_interval_is_in_points():
    text = findings.of_comparison(compared([0, 0, 0], [1, 2, 3]), "it")
    assert "2.00 points more (95% interval: 0.48 points less to 4.48 points more)" in text
