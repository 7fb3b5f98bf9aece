"""The rows that classifiers learn from, and the rules that learn nothing."""

import math

import numpy as np
import pandas as pd
import pytest
from made_incidents import made_incident, made_incidents

from qosdx.diagnosis import SeriesLearner
from qosdx.diagnosis.locating.rows import _quantiles, target_rows
from qosdx.diagnosis.locating.untrained import LargestCpuRise, LargestOwnChange, LargestZScore


def step(**series):
    """Each series is given as its readings before the start, and its one value from then on."""
    columns = {name.replace("_", ":", 1): [*old, new, new] for name, (old, new) in series.items()}
    table = pd.DataFrame(columns, dtype=float)
    return table, len(table) - 2


def test_a_row_holds_the_documented_figures():
    rows = target_rows(*step(a_cpu=([10] * 3, 30), b_cpu=([40] * 3, 50), c_cpu=([20] * 3, 10)))
    floor = 0.01 * 30  # The sizes are 30, 50 and 20.
    assert rows["cpu_rise_ratio"].tolist() == pytest.approx(
        [math.log(1 + 20 / (10 + floor)), math.log(1 + 10 / (40 + floor)), 0]
    )
    assert rows.loc["a", "cpu_rise_z"] == pytest.approx(math.log(1 + 20 / floor))
    assert rows["cpu_rise_share"].tolist() == [1, 0.5, 0]
    assert rows["cpu_rise_ratio_rank"].tolist() == [1, 0.5, 0]
    assert rows["any_fall_share"].tolist() == [0, 0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_rows_depend_on_neither_units_nor_the_order_of_columns(seed):
    incident, rng = made_incident(seed), np.random.default_rng(seed)
    factors = {metric: 10 ** rng.uniform(-9, 9) for metric in ("cpu_pct", "latency_s", "memory_mb")}
    other = incident.series * [factors[name.partition(":")[2]] for name in incident.series]
    other = other[rng.permutation(other.columns)].set_axis(1000 * other.index)
    rows = target_rows(incident.series, incident.start)
    assert np.allclose(target_rows(other, 1000 * incident.start).loc[rows.index], rows)


def test_quiet_targets_leave_the_others_rows_as_they_were():
    few = {"a_cpu": ([10] * 3, 30), "b_cpu": ([30] * 3, 30), "c_cpu": ([30] * 3, 15)}
    many = few | {f"more{at}_cpu": ([30] * 3, 30) for at in range(200)}
    assert target_rows(*step(**many)).iloc[:3].equals(target_rows(*step(**few)))


def test_the_quantiles_are_numpys():
    values = np.random.default_rng(0).normal(size=(9, 40))
    values[np.random.default_rng(1).random(values.shape) < 0.4] = np.nan
    assert np.allclose(_quantiles(values, [0.1, 0.5]), np.nanquantile(values, [0.1, 0.5], axis=0))


def test_series_that_are_empty_or_zero_have_not_changed():
    nan = math.nan
    rows = target_rows(*step(a_cpu=([nan] * 2, 5), b_cpu=([5] * 2, nan), c_any=([0] * 2, 0)))
    assert rows.columns.is_unique
    assert not rows.to_numpy().any()


def test_a_series_that_leaves_zero_changes_by_a_finite_factor_in_either_direction():
    series = pd.DataFrame({"a:x": [0, 0, 0, 0, 5], "b:y": [0, 0, 0, 0, -5]})
    rows = target_rows(series, 2)
    assert rows.loc["a", "x_rise_z"] == rows.loc["b", "y_fall_z"] == pytest.approx(math.log(101))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["knn", "tree", "forest"])
def test_a_learner_carries_over_to_a_larger_system_with_other_units_and_metrics(method):
    learner = SeriesLearner(method).fit(made_incidents(24))
    for incident in made_incidents(4, first_seed=100, targets=30):
        series = (1000 * incident.series).assign(**{"s0:disk_ops": np.arange(16.0)})
        answer = pd.DataFrame(learner.rank(series, incident.start)).drop(index="healthy")
        assert answer.stack().idxmax() == (incident.cause, incident.target)


def test_the_baselines_are_what_their_names_say():
    series, start = step(a_cpu=([1, 2, 6], 8), b_cpu=([9, 10, 11], 20), b_rate=([1, 1, 1], 1))
    assert LargestCpuRise().rank(series, start) == {"a": 4, "b": 2}
    z = {"a": 5 / math.sqrt(7), "b": 10}
    assert LargestZScore().rank(series, start) == pytest.approx(z, rel=0.011)


def test_the_heuristic_prefers_a_change_of_one_target_to_a_larger_one_that_many_share():
    shared = {f"{name}_miss": ([0] * 3, 50) for name in "abcd"}
    scores = LargestOwnChange().rank(*step(**shared, e_cpu=([10] * 3, 20), a_cpu=([10] * 3, 10)))
    assert max(scores, key=scores.get) == "e"
