import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from qosdx.characterization import Settings, characterize_windows, inject_change, planted_fleet
from qosdx.formats.series import read_series

DAY = 288
PAPER = Settings(change_rule="paper")
T = np.arange(DAY)
WAVE = np.sqrt(2) * np.sin(2 * np.pi * T / DAY)


@pytest.fixture(scope="module")
def fleet():
    return planted_fleet(7, 3, 10, samples=8 * DAY, seed=1000)[0]


def changes(values, settings=None, window=DAY):
    windows = characterize_windows(values, window, settings or Settings())
    return {window.index: window.change for window in windows if window.change}


def days(*layouts):
    """A day for each layout, which gives servers their standard deviations: (smooth, noisy)."""
    rng = np.random.default_rng(0)

    def load(smooth, noisy):
        return 50 + smooth * WAVE + rng.normal(0, noisy, DAY)

    tables = [pd.DataFrame({name: load(*stds) for name, stds in day.items()}) for day in layouts]
    return pd.concat(tables, ignore_index=True)


def test_the_indexes_match_their_definitions(fleet):
    day = fleet.iloc[:DAY]
    (window,) = characterize_windows(day, DAY)
    assert window.variation == pytest.approx(day.diff().abs().mean().mean())
    series, lengths, _ = np.linalg.svd(day - day.mean(), full_matrices=False)
    by_dimension = (series[1:] * series[:-1]).sum(axis=0)
    assert window.autocorrelation == pytest.approx(np.average(by_dimension, weights=lengths**2))


def test_an_untouched_fleet_raises_no_signal(fleet):
    assert changes(fleet) == {}


@pytest.mark.parametrize("day", [1, 4, 7])
def test_a_new_application_is_signalled_once_with_its_servers(fleet, day):
    values, carriers = inject_change(fleet, day * DAY, seed=day)
    found = changes(values)
    assert list(found) == [day]
    assert set(found[day].servers) <= set(carriers)
    assert len(found[day].servers) >= len(carriers) - 1


def test_the_end_of_a_change_is_a_change_too(fleet):
    values, _ = inject_change(fleet, 2 * DAY)
    values.iloc[5 * DAY :] = fleet.iloc[5 * DAY :]
    found = changes(values)
    assert list(found) == [2, 5]
    assert found[5].after < found[5].before


@pytest.mark.parametrize("scale", [1e-200, 0.01, 1e200])
def test_signals_do_not_depend_on_units_or_column_order(fleet, scale):
    values, _ = inject_change(fleet, 3 * DAY)
    expected, found = changes(values), changes(values.iloc[:, ::-1] * scale)
    assert list(found) == [3]
    assert found[3].servers == expected[3].servers
    assert [e.number for e in found[3].events] == [e.number for e in expected[3].events]


BASE = {"d1": (10, 0.1), "d2": (10, 0.1), "r1": (0, 10), "quiet": (0, 0.1)}


@pytest.mark.parametrize(
    ("edit", "events"),
    [
        ({"quiet": (0, 12)}, {1: ("quiet",), 2: ("quiet",)}),
        ({"r1": (0, 20)}, {2: ("r1",)}),
        ({"d1": (0, 0.1), "d2": (8, 0.1)}, {3: ("d1",), 4: ("d1", "d2")}),
        ({"d1": (5, 0.1), "d2": (6, 0.1)}, {4: ("d1", "d2")}),
    ],
)
def test_each_of_the_papers_events_and_its_dual_is_recognised(edit, events):
    found = changes(days(BASE, BASE | edit, BASE), PAPER)
    assert (found[1].before, found[1].after) == ("deterministic", "random")
    for change, dual in ((found[1], False), (found[2], True)):
        assert {event.number: event.servers for event in change.events} == events
        assert {event.dual for event in change.events} == {dual}
        assert change.servers[0] in edit


def test_a_lost_cycle_is_signalled_although_the_steps_stay_the_same():
    cycling, still = {"a": (10, 2), "b": (0, 2)}, {"a": (0, 2), "b": (0, 2)}
    found = changes(days(cycling, cycling, cycling, still, still))
    assert list(found) == [3]
    assert (found[3].index, found[3].servers) == ("autocorrelation", ("a",))
    assert found[3].summary.startswith("Energy-weighted autocorrelation fell from 0.9")


def test_a_wobble_around_the_cutoff_trips_the_papers_rule_only():
    wobble = days(*[{"a": (10, 4.4)}, {"a": (10, 5.8)}] * 3)  # autocorrelations of 0.84 and 0.75
    assert list(changes(wobble, PAPER)) == [1, 2, 3, 4, 5]
    assert changes(wobble) == {}


def test_a_lower_threshold_signals_smaller_changes():
    values = days(*[{"a": (0, 10)}] * 4, {"a": (0, 14)})
    assert changes(values) == {}
    assert list(changes(values, Settings(change_threshold=3))) == [4]


def test_flat_windows_differ_only_from_lively_ones():
    flat, lively = {"a": (0, 0)}, {"a": (0, 5)}
    assert list(changes(days(flat, flat, lively, lively, flat, flat))) == [2, 4]
    assert changes(days(flat, lively, flat), PAPER) == {}


def test_rare_blips_in_a_metric_that_is_mostly_zero_become_usual():
    misses = np.zeros(20 * DAY)
    misses[3 * DAY + 9 :: 3 * DAY] = 100
    assert max(changes(pd.DataFrame({"a": misses}))) <= 7


def test_an_outage_of_the_monitors_is_no_change(fleet):
    values = fleet.copy()
    values.iloc[2 * DAY + 20 : 4 * DAY] = np.nan
    windows = characterize_windows(values, DAY)
    assert [window.compared for window in windows[:5]] == [True, True, False, False, True]
    assert not any(window.change for window in windows)


@pytest.mark.parametrize("names", [["loud"], ["q1", "q2", "q3"]])
def test_servers_that_come_and_go_are_no_change_and_hide_none(names):
    steady = {"loud": (0, 20), "a": (3, 2), "q1": (0, 0.1), "q2": (0, 0.1), "q3": (0, 0.1)}
    values = days(*[steady] * 5, steady | {"a": (3, 40)})
    values.loc[2 * DAY : 4 * DAY - 1, names] = np.nan
    values.loc[5 * DAY :, names] = np.nan
    found = changes(values)
    assert list(found) == [5]
    assert found[5].servers == ("a",)


@pytest.mark.slow
@pytest.mark.parametrize(("servers", "window"), [(8, 60), (2, 8)])
def test_short_windows_of_a_steady_small_cluster_stay_quiet(servers, window):
    rng = np.random.default_rng(1000)
    drift = lfilter([1], [1, -0.8], rng.normal(0, 2, (60 * window, servers)), axis=0)
    assert changes(pd.DataFrame(70 + drift + rng.normal(0, 2, drift.shape)), window=window) == {}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["azure2017_28d_50", "bitbrains_rnd_aug_150"])
def test_a_real_month_is_quiet_until_a_change_is_injected(data, name):
    values = read_series([data / "traces" / f"{name}.csv.gz"]).values
    assert len(changes(values)) <= 2
    assert 18 in changes(inject_change(values, 18 * DAY, seed=1000)[0])
