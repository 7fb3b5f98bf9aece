"""Spellings of time, and daylight saving."""

import numpy as np
import pandas as pd
import pytest

from qosdx.core.errors import InputError

TIMES = pd.date_range("2024-03-14 23:30", periods=4, freq="15min")
LOADS = [7.0, 1.0, 9.0, 4.0]


def csv(times, loads=LOADS, name="time"):
    rows = (f'"{time}",{load}\n' for time, load in zip(times, loads, strict=True))
    return f"{name},web\n" + "".join(rows)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M",
        "%Y/%m/%d %H:%M:%S",
        "%Y-%m-%d %H:%M:%S,000",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%y, %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%d %b %Y %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M %p",
        "%a %b %d %H:%M:%S %Y",
        "%Y%m%d%H%M",
        "%Y%m%dT%H%M%S",
    ],
)
def test_wall_clock_spellings_give_the_same_times(series, spelling):
    read = series(csv(TIMES.strftime(spelling)))
    assert (read.start, read.step_s, list(read.values["web"])) == (TIMES[0], 900, LOADS)


@pytest.mark.parametrize(
    ("spelling", "offset"),
    [
        ("%Y-%m-%dT%H:%M:%SZ", "0h"),
        ("%Y-%m-%d %H:%M:%S UTC", "0h"),
        ("%Y-%m-%d %H:%M:%S +0000 UTC", "0h"),
        ("%Y-%m-%dT%H:%M:%S+05:30", "330min"),
        ("%Y-%m-%d %H:%M:%S-04", "-4h"),
        ("%Y-%m-%d %H:%M:%S CET", "1h"),
        ("%m/%d/%Y %I:%M %p EDT", "-4h"),
        ("%a, %d %b %Y %H:%M:%S GMT", "0h"),
        ("%a %b %d %H:%M:%S CET %Y", "1h"),
        ("%a %b %d %Y %H:%M:%S GMT+0100 (Central European Time)", "1h"),
        ("%Y-%m-%d %H:%M:%S GMT+1", "1h"),
        ("%Y-%m-%d %H:%M:%S UTC-10", "-10h"),
        ("%d/%b/%Y:%H:%M:%S +0100", "1h"),
    ],
)
def test_times_with_zones_start_in_utc(series, spelling, offset):
    read = series(csv((TIMES + pd.Timedelta(offset)).strftime(spelling)))
    assert (read.start, read.step_s) == (TIMES[0].tz_localize("UTC"), 900)


def test_a_t_after_the_date_leaves_one_order_for_all_dates(series):
    read = series(csv(["12/01/2024T23:00", "13/01/2024T00:00", "13/01/2024T01:00"], LOADS[:3]))
    assert (read.start, len(read.values)) == (pd.Timestamp("2024-01-12 23:00"), 3)


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_the_size_of_unix_times_tells_their_unit(series, per_second):
    read = series(csv([(1_710_459_000 + 900 * n) * per_second for n in range(4)], name="when"))
    assert (read.start, read.step_s) == (TIMES[0].tz_localize("UTC"), 900)


def test_a_header_with_the_wrong_unit_is_overruled_aloud(series):
    read = series(csv(range(1_710_459_000, 1_710_462_600, 900), name="Timestamp [ms]"))
    assert read.step_s == 900
    assert "as Unix times in s" in read.notes[0]


def test_spreadsheet_day_numbers_are_dates(series):
    read = series(csv([f"{45365 + (23.5 + n / 4) / 24:.8f}" for n in range(4)]))
    assert (read.start, read.step_s) == (TIMES[0], 900)


@pytest.mark.parametrize(
    ("name", "step_s"), [("time", 5), ("time_ms", 0.005), ("Elapsed (min)", 300), ("hours", 18_000)]
)
def test_elapsed_times_take_their_unit_from_the_header(series, name, step_s):
    read = series(csv([0, 5, 10, 15], name=name))
    assert (read.start, read.step_s) == (None, step_s)


def test_seconds_since_boot_are_not_spreadsheet_days(series):
    assert series(csv(range(45_365, 45_369))).step_s == 1


def test_a_date_column_and_a_time_column_are_joined(series):
    read = series("Date,Time,web\n2024-03-14,23:45,1\n2024-03-15,00:00,2\n")
    assert (read.start, read.step_s, list(read.values)) == (TIMES[1], 900, ["web"])


def test_times_of_day_run_on_over_midnight(series):
    read = series(csv(TIMES.strftime("%I:%M:%S %p")))
    assert (read.step_s, list(read.values["web"])) == (900, LOADS)


def test_where_day_and_month_are_ambiguous_it_asks(series):
    content = csv([f"0{day}/02/2024" for day in (1, 2, 3, 4)])
    with pytest.raises(InputError, match=r"(?s)line 2, column 'time': '01/02/2024'.*--date-order"):
        series(content)
    assert series(content, date_order="dmy").start == pd.Timestamp("2024-02-01")
    assert series(content, date_order="mdy").start == pd.Timestamp("2024-01-02")


def test_one_late_day_settles_the_order_for_all(series):
    read = series(csv([f"{day}/02/2024" for day in (10, 11, 12, 13)]))
    assert (read.start, read.step_s) == (pd.Timestamp("2024-02-10"), 86_400)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["2024-02-28", "2024-02-29", "2024-02-30"], "'2024-02-30' is not a valid time"),
        (["2024-02-11", "2024-02-12", "2024-13-02"], "'2024-13-02' is not a valid time"),
        (["2024-02-28", "2024-02-29", "now"], "'now' is not a valid time"),
        (["2024-02-28", "2024-02-29", ""], "the time is missing"),
        (["2024-02-28", "2024-02-29", "12:00"], "'12:00' is not a valid time"),
        (["1 Mar 2024", "2 Mar 2024", "Mar 3 12:00"], "'Mar 3 12:00' is not a valid time"),
        (["13/02/2024", "14/02/2024", "02/15/2024"], "'02/15/2024' has no month 15"),
        (["2024-02-28 10:00", "2024-02-28 11:00", "2024-02-28 12:00Z"], "only one has a time zone"),
        ([1_710_459_000, 1_710_459_900, 0], "0 is not a Unix time"),
        ([0, 300, ""], "the time is missing"),
    ],
)
def test_a_bad_time_is_named_with_its_line(series, times, message):
    with pytest.raises(InputError, match=f"line 4, column 'time': .*{message}"):
        series(csv(times, [1, 2, 3]))


def wall_clock(zone, day, step):
    """A day of evenly spaced samples, as a clock on the wall shows them."""
    start = pd.Timestamp(day, tz=zone) - pd.Timedelta("6h")
    return pd.date_range(start, start + pd.Timedelta("20h"), freq=step).tz_localize(None)


@pytest.mark.parametrize("step", ["5min", "1h"])
@pytest.mark.parametrize("order", ["oldest first", "newest first", "sorted"])
@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Europe/Amsterdam", "2023-10-29"),
        ("Europe/Amsterdam", "2024-03-31"),
        ("Europe/Lisbon", "2024-03-31"),
        ("America/Los_Angeles", "2023-11-05"),
        ("America/Chicago", "2024-03-10"),
        ("Australia/Melbourne", "2024-04-07"),
    ],
)
def test_daylight_saving_neither_loses_nor_invents_an_hour(series, zone, day, step, order):
    times = wall_clock(zone, day, step)
    loads = np.random.default_rng(0).random(len(times))
    rows = np.argsort(times, kind="stable") if order == "sorted" else np.arange(len(times))
    rows = rows[::-1] if order == "newest first" else rows
    read = series(csv(times[rows], loads[rows]))
    assert list(read.values["web"]) == list(loads)
    assert read.notes[0].startswith("Daylight saving")


def test_a_server_that_starts_after_the_change_moves_with_the_others(series):
    times = wall_clock("Europe/Berlin", "2023-10-29", "1h")
    rows = [f"{t},a,{n % 7}\n" for n, t in enumerate(times)] + [f"{t},b,5\n" for t in times[-3:]]
    values = series("time,host,value\n" + "".join(rows)).values
    assert list(values["b"].dropna().index) == list(values.index[-3:])


def test_utc_without_a_zone_is_left_alone_on_the_night_of_a_change(series):
    times = pd.date_range("2024-03-31", periods=24, freq="15min")
    read = series(csv(times, [1, 2] * 12))
    assert (len(read.values), read.notes) == (24, ())


def test_a_missing_hour_on_another_night_stays_a_gap(series):
    times = wall_clock("Europe/Berlin", "2024-03-31", "5min") - pd.Timedelta("3D")
    assert series(csv(times, [1] * len(times))).values["web"].isna().sum() == 12


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("America/Havana", "2023-11-05"),
        ("Europe/Rome", "2024-03-31"),
        ("Asia/Kolkata", "2024-06-01"),
    ],
)
def test_a_stated_zone_makes_instants_of_wall_clock_times(series, zone, day, order):
    start = pd.Timestamp(day, tz="UTC") - pd.Timedelta("3h")
    times = pd.date_range(start, periods=60, freq="15min").tz_convert(zone).tz_localize(None)
    read = series(csv(times[::order], range(60)[::order]), timezone=zone)
    assert (read.start, list(read.values["web"])) == (start, list(range(60)))


def test_a_time_that_the_stated_zone_skipped_is_refused(series):
    content = csv(pd.date_range("2024-03-31", periods=4, freq="1h"))
    with pytest.raises(InputError, match="Europe/Rome never showed 2024-03-31 02:00"):
        series(content, timezone="Europe/Rome")
