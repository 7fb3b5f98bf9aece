import numpy as np
import pandas as pd
import pytest

from benchmarks.characterization.shifts import DAY, found_pct, weekends, with_steps
from qosdx.characterization import find_shifts, planted_fleet, set_aside
from qosdx.formats.series import read_series


def cyclic(days, seed=0):
    return planted_fleet(8, 2, 2, samples=days * DAY, seed=seed)[0]


@pytest.mark.slow
@pytest.mark.parametrize("days", [7, 10, 14, 28])
def test_daily_and_weekly_cycles_are_no_shifts(days):
    for seed in range(4):
        assert find_shifts(cyclic(days, seed)).empty
        assert find_shifts(weekends(cyclic(days, seed), seed)).empty


@pytest.mark.parametrize("days", [14, 28])
def test_a_step_is_found_among_cycles_and_weekends(days):
    stepped, steps = with_steps(weekends(cyclic(days), 0), 35, seed=1)
    found = find_shifts(stepped)
    assert found_pct(found, steps) >= 90
    assert (found["after"] - found["before"]).abs().median() == pytest.approx(35, abs=3)


@pytest.mark.parametrize("days", [4, 7, 30])
def test_a_clean_step_has_its_very_sample_and_both_levels(days):
    t, at = np.arange(days * DAY), days // 2 * DAY + 17
    load = 30 + 20 * np.sin(2 * np.pi * t / DAY) + 25 * (t >= at)
    load[DAY // 2 : DAY - 20] = np.nan  # half of a trough, which would lift the day's mean
    [shift] = find_shifts(pd.DataFrame({"a": load})).itertuples()
    assert (shift.kind, shift.start) == ("shift", at)
    assert (shift.before, shift.after) == pytest.approx((30, 55), abs=1)


def test_a_ramp_is_one_climb_but_two_steps_are_two_shifts():
    days = np.arange(30 * DAY) / DAY
    noise = np.random.default_rng(0).normal(0, 3, len(days))
    loads = {"ramp": np.interp(days, [10, 24], [80, 20]), "stairs": 25.0 * (days // 10)}
    found = find_shifts(pd.DataFrame(loads).add(noise, axis=0))
    assert found["kind"].tolist() == ["decline", "shift", "shift"]
    assert (found.loc[0, ["start", "end"]] / DAY).tolist() == pytest.approx([10, 24], abs=1)
    assert found.loc[0, ["before", "after"]].tolist() == pytest.approx([80, 20], abs=1)
    assert sorted(found["start"][1:] / DAY) == pytest.approx([10, 20], abs=0.01)


def test_a_burst_of_two_days_does_not_last():
    days = np.arange(30 * DAY) / DAY
    assert find_shifts(pd.DataFrame({"a": 60.0 * (abs(days - 12) < 1)})).empty


def test_bursts_that_come_more_often_are_no_steady_climb():
    levels = [1, 2, 1, 1, 40, 95, 10, 95, 80, 90, 1, 1, 1, 1, 1, 1]
    assert "climb" not in set(find_shifts(pd.DataFrame({"a": levels}), day=1)["kind"])


def test_under_bursts_a_shift_shows_in_the_floor():
    rng, t = np.random.default_rng(0), np.arange(30 * DAY)
    bursts = 100.0 * (t % DAY < np.repeat(rng.uniform(0, 0.9 * DAY, 30), DAY))
    found = find_shifts(pd.DataFrame({"a": bursts + 20 * (t >= 12 * DAY)})).query("kind == 'floor'")
    assert found[["start", "before", "after"]].to_numpy().tolist() == [[12 * DAY, 0, 20]]


@pytest.mark.slow
def test_nine_in_ten_steps_are_found_on_a_real_month(data):
    month = read_series([data / "traces" / "bitbrains_rnd_aug_150.csv.gz"]).values
    stepped, steps = with_steps(month.iloc[:, :50], 20, seed=0)
    assert found_pct(find_shifts(stepped), steps) >= 90


@pytest.mark.parametrize(
    ("scale", "sample", "is_absurd"),
    [(1, 100, False), (1, 255, True), (1, -999, True), (1e6, 5e7, False), (1e6, 1e12, True)],
)
def test_only_what_is_far_beyond_every_server_is_set_aside(scale, sample, is_absurd):
    loads = scale * planted_fleet(0, 0, 3, samples=100)[0].clip(upper=9)
    loads.iloc[40, 1], loads.iloc[:5, 2] = sample, np.nan
    kept, absurd = set_aside(loads)
    assert absurd.to_numpy().tolist() == [["s01", 40, sample]] * is_absurd
    assert kept.isna().sum().tolist() == [0, is_absurd, 5]


def test_blips_in_a_metric_that_is_mostly_zero_stay():
    assert set_aside(pd.DataFrame({"a": [0] * 50 + [5000] + [0] * 50}))[1].empty


@pytest.mark.slow
def test_real_traces_lose_no_sample(data):
    for path in (data / "traces").iterdir():
        assert set_aside(read_series([path]).values)[1].empty
