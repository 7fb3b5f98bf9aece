import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from qosdx.characterization import Settings, characterize, classify_each, planted_fleet, reconstruct
from qosdx.characterization.classes import CLASSES
from qosdx.core.errors import InputError
from qosdx.formats.series import read_series

SCORES = [f"{name}_score" for name in CLASSES]
T = np.arange(240)
# Orthogonal, each with a variance of 1: two slow waves, and one that flips at every sample.
SLOW, SLOWER = (np.sqrt(2) * np.sin(2 * np.pi * T / period) for period in (60, 120))
FLIP = (-1.0) ** T


@pytest.fixture(scope="module")
def fleet():
    return planted_fleet(samples=576, seed=1)[0]


def assert_same(a, b):
    servers = b.servers.loc[a.servers.index]
    assert list(servers["class"]) == list(a.servers["class"])
    np.testing.assert_allclose(servers[SCORES], a.servers[SCORES], atol=1e-5)
    assert b.energy == pytest.approx(a.energy)
    assert b.relevant_dimensions == a.relevant_dimensions


def test_orthogonal_servers_give_the_energy_split_worked_out_by_hand():
    found = characterize(
        pd.DataFrame({"a": 50 + 8 * SLOW, "b": 30 + 6 * FLIP, "c": 5 + 2 * SLOWER})
    )
    assert found.energy == pytest.approx((6400 / 104, 3600 / 104, 400 / 104))
    assert (found.relevant_dimensions, found.verdict) == (2, "deterministic")
    assert list(found.servers["class"]) == ["deterministic", "random", "negligible"]
    assert list(found.dimensions["class"]) == ["correlated", "low-correlated", "not-relevant"]
    assert found.dimensions["autocorrelation"][2] == pytest.approx(-239 / 240)
    np.testing.assert_allclose(found.servers[["mean", "std"]], [[50, 8], [30, 6], [5, 2]])
    # The average server has 4 / 3 outside the relevant dimensions.
    np.testing.assert_allclose(
        found.servers.loc["a", SCORES].tolist(), np.array([192, 0, 4]) / 1.96, atol=1e-9
    )


@pytest.mark.parametrize("samples", [576, 30], ids=["more samples", "more servers"])
def test_energy_and_reconstruction_match_scikit_learn(fleet, samples):
    values = fleet.iloc[:samples]
    found, peer = characterize(values), PCA(0.9, svd_solver="full").fit(values)
    assert found.relevant_dimensions == peer.n_components_
    relevant = found.dimensions["energy_pct"].iloc[: peer.n_components_]
    np.testing.assert_allclose(relevant, 100 * peer.explained_variance_ratio_)
    rebuilt = reconstruct(values, peer.n_components_)
    np.testing.assert_allclose(rebuilt, peer.inverse_transform(peer.transform(values)))
    np.testing.assert_allclose(found.fidelity[peer.n_components_], values.corrwith(rebuilt))


def test_unit_variance_analyses_the_correlation_matrix(fleet):
    found = characterize(fleet, Settings(reading="unit-variance"))
    expected = np.linalg.eigvalsh(fleet.corr())[::-1] * 100 / fleet.shape[1]
    np.testing.assert_allclose(found.dimensions["energy_pct"], expected)


@pytest.mark.parametrize("reading", ["centred", "unit-variance"])
def test_all_dimensions_rebuild_the_input_and_leave_its_gaps(fleet, reading):
    values = fleet.assign(flat=14.62)
    values.iloc[100:300, 3] = np.nan
    np.testing.assert_allclose(
        reconstruct(values, 99, Settings(reading=reading)), values, atol=1e-8
    )


@pytest.mark.parametrize("seed", range(1000, 1003))
def test_planted_classes_are_found(seed):
    values, truth = planted_fleet(seed=seed)
    assert (characterize(values).servers["class"] == truth).mean() >= 0.97


@pytest.mark.slow
def test_real_traces_agree_with_the_per_server_analysis(data):
    weeks = [read_series([path]).values.iloc[:2016] for path in (data / "traces").iterdir()]
    agreement = [(characterize(w).servers["class"] == classify_each(w)).mean() for w in weeks]
    assert np.mean(agreement) >= 0.87


@pytest.mark.parametrize("samples", [576, 30])
def test_column_order_does_not_matter(fleet, samples):
    values = fleet.iloc[:samples]
    assert_same(characterize(values), characterize(values.sample(frac=1, axis=1, random_state=0)))


@pytest.mark.parametrize(
    ("scale", "offset"), [(0.01, 0), (1e-200, 0), (1e200, 0), (-1, 100), (1, 1e7)]
)
def test_units_do_not_matter(fleet, scale, offset):
    assert_same(characterize(fleet), characterize(fleet * scale + offset))
    assert classify_each(fleet * scale + offset).equals(classify_each(fleet))


def test_eigenvector_signs_change_the_printed_classes_but_not_ours(fleet, monkeypatch):
    printed = Settings(reading="printed")
    ours, theirs = characterize(fleet), characterize(fleet, printed)

    def flip_every_other(series, loadings):
        series[:, ::2] *= -1
        loadings[:, ::2] *= -1

    monkeypatch.setattr("qosdx.characterization.dimensions._settle_signs", flip_every_other)
    assert_same(ours, characterize(fleet))
    assert (characterize(fleet, printed).servers["class"] != theirs.servers["class"]).any()


def test_dimensions_of_equal_energy_part_smooth_from_rough():
    found = characterize(pd.DataFrame({"a": SLOW + FLIP, "b": SLOW - FLIP}))
    assert found.energy == pytest.approx((50, 50, 0))
    assert found.verdict == "random"


def test_servers_of_equal_energy_share_their_fate():
    one_spike_each = pd.DataFrame(50.0 * np.eye(100, 30))
    assert set(characterize(one_spike_each).servers["class"]) == {"random"}
    assert set(classify_each(one_spike_each)) == {"random"}


@pytest.mark.parametrize("reading", ["centred", "unit-variance", "printed"])
def test_a_constant_server_is_negligible_and_changes_nothing(fleet, reading):
    settings = Settings(reading=reading)
    rounded = np.resize([14.62, np.nextafter(14.62, 15)], len(fleet))
    found = characterize(fleet.assign(flat=14.62, rounded=rounded), settings)
    assert found.servers.loc["flat", ["class", "mean", "std"]].tolist() == ["negligible", 14.62, 0]
    assert found.servers.loc["rounded", ["class", "std"]].tolist() == ["negligible", 0]
    assert_same(characterize(fleet, settings), found)


def test_very_small_variation_is_still_variation():
    found = characterize(pd.DataFrame({"a": 14.62 + 1e-10 * SLOW, "b": 14.62 + 1e-10 * FLIP / 2}))
    assert list(found.servers["class"]) == ["deterministic", "random"]
    assert found.energy == pytest.approx((80, 20, 0), abs=0.01)


@pytest.mark.parametrize(("wave", "kind"), [(SLOW, "deterministic"), (FLIP, "random")])
def test_one_server_is_the_whole_system(wave, kind):
    found = characterize(pd.DataFrame({"only": 20 + wave}))
    assert (found.servers["class"].item(), found.verdict) == (kind, kind)
    assert getattr(found.energy, kind) == pytest.approx(100)


@pytest.mark.parametrize("reading", ["centred", "printed"])
def test_an_all_flat_table_has_no_relevant_dimension(reading):
    found = characterize(pd.DataFrame({"a": [14.62] * 9, "b": 0.0}), Settings(reading=reading))
    assert (found.verdict, found.relevant_dimensions, found.energy) == ("flat", 0, (0, 0, 100))
    assert list(found.servers["class"]) == ["negligible"] * 2
    assert found.global_autocorrelation.isna().all()


def test_only_a_negligible_server_with_a_low_mean_is_idle():
    values = {"quiet": 2 + FLIP / 10, "pinned": 95 + FLIP / 10, "low but lively": 8 + 5 * SLOW}
    servers = characterize(pd.DataFrame(values)).servers
    assert list(servers["class"]) == ["negligible", "negligible", "deterministic"]
    assert list(servers["idle"]) == [True, False, False]


def test_a_faint_echo_of_a_strong_cycle_is_negligible():
    values = {"strong": 20 * SLOW, "echo": 0.05 * SLOW, "noise": FLIP}
    assert characterize(pd.DataFrame(values)).servers["class"]["echo"] == "negligible"


@pytest.mark.parametrize(("wave", "kind"), [(SLOWER, "deterministic"), (FLIP, "random")])
def test_a_lively_server_outside_the_relevant_dimensions_is_not_negligible(wave, kind):
    found = characterize(pd.DataFrame({**dict.fromkeys(range(20), SLOW), "loner": wave}))
    assert found.relevant_dimensions == 1
    assert found.servers["class"]["loner"] == kind


def test_a_server_is_judged_on_the_samples_that_it_has():
    late = np.where(T >= 120, 80 + 6 * FLIP, np.nan)
    values = pd.DataFrame({"a": 20 + 8 * SLOW, "late": late, "silent": np.nan})
    found = characterize(values)
    assert list(found.servers["class"]) == ["deterministic", "random", "unknown"]
    assert list(classify_each(values)) == ["deterministic", "random", "unknown"]
    assert found.servers.loc["late", ["mean", "std", "samples"]].tolist() == [80, 6, 120]
    assert found.energy == pytest.approx((64, 36, 0), abs=0.01)
    assert not found.servers["idle"]["silent"]


def test_missing_rows_do_not_make_a_smooth_server_rough():
    found = characterize(pd.DataFrame({"a": np.where(T % 3 == 0, np.nan, SLOW)}))
    assert found.verdict == "deterministic"
    assert found.global_index.isna().sum() == 80


def test_the_global_index_is_the_mean_load_and_does_not_jump_at_a_gap(fleet):
    np.testing.assert_allclose(characterize(fleet).global_index, fleet.mean(axis=1))
    values = pd.DataFrame({"low": 10.0, "high": [90, 90, np.nan, np.nan, 90]})
    assert list(characterize(values).global_index) == [50] * 5


def test_the_baseline_sets_aside_the_least_variable_tenth():
    variances = {"a": 60, "b": 26, "c": 5, "d": 4.5, "e": 3, "f": 1.5}
    waves = {name: (SLOW if name == "a" else FLIP) * v**0.5 for name, v in variances.items()}
    expected = ["deterministic", "random", "random", *["negligible"] * 3]
    assert list(classify_each(pd.DataFrame(waves))) == expected


def test_energy_cutoff_and_lag_are_options():
    values = pd.DataFrame({"a": 8 * SLOW, "b": 6 * FLIP, "c": 2 * SLOWER})
    assert characterize(values, Settings(energy_pct=100)).relevant_dimensions == 3
    assert characterize(values, Settings(cutoff=0.999)).energy.deterministic == 0
    assert characterize(values, Settings(lag=2)).servers["class"]["b"] == "deterministic"


def test_the_input_is_left_alone(fleet):
    values = fleet.copy()
    characterize(values)
    assert values.equals(fleet)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (pd.DataFrame({"a": [1, 2]}), "has 2 samples"),
        (pd.DataFrame(index=range(5)), "no servers"),
        (pd.DataFrame({"time": list("xyz"), "a": 1.0}), "Column 'time'"),
        (pd.DataFrame({"a": [1, -np.inf, 2]}), "'a' is infinite at 1"),
        (pd.DataFrame(np.eye(3), columns=list("aab")), "Two servers are called 'a'"),
    ],
)
def test_a_table_that_cannot_be_analysed_is_refused_with_the_reason(values, message):
    with pytest.raises(InputError, match=message):
        characterize(values)


@pytest.mark.parametrize(
    "setting",
    [{"energy_pct": 0}, {"cutoff": 80}, {"lag": 0}, {"reading": "centered"}, {"change_rule": "x"}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Settings(**setting)
