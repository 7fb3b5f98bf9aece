"""One regular grid, and what is said about getting there."""

import math

import numpy as np
import pytest

from qosdx.core.errors import InputError
from qosdx.formats.series import read_series


def long_csv(**servers):
    rows = (f"{t},{name},{v}\n" for name, samples in servers.items() for t, v in samples.items())
    return "time_s,host,value\n" + "".join(rows)


def wide_csv(times, loads):
    return "time_s,web\n" + "".join(f"{t},{v}\n" for t, v in zip(times, loads, strict=True))


def said(read):
    return " ".join(read.notes)


def test_a_clean_file_needs_no_note_and_keeps_every_bit(series):
    loads = np.random.default_rng(0).random(50)
    read = series(wide_csv(range(600, 3600, 60), loads))
    assert list(read.values["web"]) == list(loads)
    assert list(read.values.index) == list(range(0, 3000, 60))
    assert read.notes == ()


def test_unsorted_rows_are_put_in_order(series):
    assert list(series(wide_csv([20, 0, 30, 10], [3, 1, 4, 2])).values["web"]) == [1, 2, 3, 4]


def test_short_gaps_are_interpolated_and_long_ones_stay_wholly_empty(series):
    read = series(wide_csv([0, 10, 50, 60, 110, 120], [0, 1, 9, 2, 7, 3]))
    np.testing.assert_array_equal(read.values["web"], [0, 1, 3, 5, 7, 9, 2, *[math.nan] * 4, 7, 3])
    assert "Interpolated 3 values" in said(read)
    assert "Left 4 values (30.8%) empty in long gaps; the longest lasts 40s from 70s" in said(read)


def test_no_more_than_an_hour_is_ever_interpolated(series):
    hours = np.array([0, 1, 3, 4, 7, 8, 9])
    read = series(wide_csv(3600 * hours, hours))
    assert list(read.values.index[read.values["web"].isna()] / 3600) == [5, 6]


def test_nothing_is_invented_outside_a_servers_life(series):
    read = series(long_csv(a={0: 1, 10: 2, 20: 3, 30: 4}, b={10: 5, 20: 6}))
    np.testing.assert_array_equal(read.values["b"], [math.nan, 5, 6, math.nan])
    assert "before or after the samples of 'b'" in said(read)


def test_repeated_times_are_averaged_aloud(series):
    read = series(wide_csv([0, 10, 10, 20], [1, 2, 6, 3]))
    assert list(read.values["web"]) == [1, 4, 3]
    assert "Averaged 2 samples that share a step" in said(read)


@pytest.mark.parametrize("phase_s", [0, 13, 30, 47])
def test_jitter_and_phase_neither_smooth_nor_lose_samples(series, phase_s):
    draw = np.random.default_rng(phase_s)
    loads = draw.random((2, 2000))
    times = 60 * np.arange(2000) + draw.uniform(-5, 5, (2, 2000)) + [[0], [phase_s]]
    a, b = (dict(zip(t, v, strict=True)) for t, v in zip(times, loads, strict=True))
    read = series(long_csv(a=a, b=b))
    assert read.step_s == 60
    assert list(read.values["a"].dropna()) == list(loads[0])
    assert list(read.values["b"].dropna()) == list(loads[1])
    assert "Moved samples by up to" in said(read)


def test_a_collector_that_runs_slow_gets_its_true_step_and_no_false_gaps(series):
    draw = np.random.default_rng(1)
    read = series(wide_csv(60.4 * np.arange(1000) + draw.uniform(0, 1, 1000), draw.random(1000)))
    assert read.step_s == pytest.approx(60.4, abs=0.01)
    assert len(read.values) == 1000


def test_an_outer_join_of_series_out_of_phase_keeps_their_step(series):
    read = series("time_s,a,b\n0,1,\n100,,7\n300,2,\n400,,8\n600,3,\n700,,9\n")
    assert read.step_s == 300
    assert read.values.to_dict("list") == {"a": [1, 2, 3], "b": [7, 8, 9]}


def test_a_faster_server_is_averaged_to_the_common_step(series):
    slow = {0: 1, 60: 2}
    read = series(long_csv(a=slow, b=slow, c={0: 1, 20: 2, 40: 6, 60: 4, 80: 5, 100: 6}))
    assert read.values.to_dict("list") == {"a": [1, 2], "b": [1, 2], "c": [3, 5]}
    assert "a sample every 1min, but not 'c'" in said(read)


def test_a_longer_step_averages_and_a_shorter_one_is_refused(series):
    content = wide_csv(range(0, 60, 10), [1, 2, 6, 4, 5, 9])
    assert series(content, step_s=30).values["web"].to_dict() == {0: 3, 30: 6}
    with pytest.raises(InputError, match="every 10s, so a step of 1s would invent data"):
        series(content, step_s=1)


def test_rows_without_times_get_an_assumed_step_or_the_given_one(series):
    assert series("3\n1\n2\n").step_s == 300
    assert "taken to be 5min apart" in said(series("3\n1\n2\n"))
    assert series("3\n1\n2\n", step_s=2).values["input"].to_dict() == {0: 3, 2: 1, 4: 2}


def test_infinite_values_and_empty_servers_are_reported(series):
    read = series("time_s,a,b\n0,1,\n1,inf,NaN\n2,3,\n3,4,\n")
    assert read.values.to_dict("list") == {"a": [1, 2, 3, 4]}
    assert "1 infinite value" in said(read)
    assert "without a value: 'b'" in said(read)


def test_empty_rows_at_the_ends_are_dropped_aloud(series):
    read = series(wide_csv(range(5), ["", "", 2, 1, ""]))
    assert list(read.values["web"]) == [2, 1]
    assert "Left out 3 steps" in said(read)


def test_a_counter_is_pointed_out(series):
    assert "export their rate" in said(series(wide_csv(range(30), np.arange(30) ** 2)))


@pytest.mark.slow
def test_a_mistyped_year_is_refused_rather_than_gridded(series):
    times = ["2024-01-01 00:00", "2024-01-01 00:05", "2024-01-01 00:10", "2042-01-01 00:15"]
    with pytest.raises(InputError, match="none between 2024-01-01 00:10:00 and 2042-01-01"):
        series(wide_csv(times, [1, 2, 3, 4]))


def test_the_size_limit_holds_for_the_grid_too(series, monkeypatch):
    monkeypatch.setenv("QOSDX_MAX_FILE_MB", "0.01")
    with pytest.raises(InputError, match=r"2,001 steps of 1 server.*QOSDX_MAX_FILE_MB"):
        series(wide_csv([0, 1, 2, 2000], [1, 2, 3, 4]))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("time,a,b\n0,1,2\n", {}, "only one time"),
        ("time,a\n0,\n1,\n", {}, "every sample is empty"),
        ("time\n0\n1\n", {}, "no column of values"),
        ("time,a\n0,5 W\n1,6 V\n", {}, "line 2, column 'a': '5 W' is not a number"),
        ("1\n2\n", {"date_order": "ymd"}, "Valid choices: dmy, mdy"),
        ("1\n2\n", {"step_s": 0}, "above zero"),
    ],
)
def test_input_without_a_series_is_refused(series, content, options, message):
    with pytest.raises(InputError, match=message):
        series(content, **options)


def test_no_paths_are_refused():
    with pytest.raises(InputError, match="No input"):
        read_series([])
