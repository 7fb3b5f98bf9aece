import numpy as np
import pandas as pd
import pytest

from qosdx.characterization import classify_each, inject_change, planted_fleet
from qosdx.characterization.dimensions import decompose
from qosdx.characterization.paper.claims import claims_table, run_experiments
from qosdx.characterization.paper.cost import cost_sentences, measure_cost, truncated_series
from qosdx.characterization.paper.filtering import agreement_table, filtered_classes, low_pass
from qosdx.characterization.samples import prepare
from qosdx.characterization.survey import survey
from qosdx.formats.series import Series


@pytest.mark.slow
@pytest.mark.parametrize(("day", "holds"), [(19, True), (12, False)])
def test_the_claim_of_a_change_holds_only_on_the_papers_day(day, holds):
    values, _ = inject_change(planted_fleet(4, 2, 4, samples=20 * 288)[0], (day - 1) * 288, mean=40)
    claims = claims_table(run_experiments(Series(values, 300.0, None, None, ()))).set_index("claim")
    signal = claims.loc["Only the new application is signalled"]
    assert (signal["ours"], signal["ours_holds"]) == (f"day {day}", holds)


@pytest.mark.parametrize(
    ("pca_ms", "finding"),
    [
        ([1, 10], "PCA is faster at every size. At 1,000, PCA takes 0.5 times"),
        ([1, 60], "PCA is faster up to 50 servers. At 1,000, PCA takes 3 times"),
        ([3, 10], "PCA is faster only at 1,000 servers"),
        ([3, 60], "the per-server analysis is faster at every size"),
    ],
)
def test_the_winner_follows_from_the_timings(pca_ms, finding):
    timings = {"servers": [50, 1000], "pca_ms": pca_ms, "filtered_ms": [2, 20]}
    timings |= {"truncated_pca_ms": [5, 5], "relevant_dimensions": [9, 99]}
    sentence, truncated = cost_sentences(pd.DataFrame(timings).assign(autocorrelation="by FFT"))
    assert finding in sentence
    assert "beats the full one at 1,000 servers. At 1,000, it has 99" in truncated


def test_the_truncated_pca_finds_the_full_ones_leading_dimensions():
    x = prepare(planted_fleet(34, 40, 40, samples=600)[0]).deviations
    full = decompose(x, 90)
    truncated = truncated_series(x, full.relevant)
    assert ((truncated.T @ x) ** 2).sum() / (x**2).sum() > 0.89
    assert abs((full.series[:, :3] * truncated[:, :3]).sum(axis=0)) == pytest.approx(1, abs=1e-3)


def test_the_filter_keeps_slow_waves_and_nothing_of_fast_ones():
    slow, fast = (np.sin(2 * np.pi * np.arange(240) / period) for period in (12, 10))
    assert low_pass(np.c_[slow + fast], 12)[:, 0] == pytest.approx(slow)


def test_the_filtered_baseline_finds_a_cycle_under_noise_and_goes_by_the_mean():
    rng, day = np.random.default_rng(0), np.sin(2 * np.pi * np.arange(2016) / 288)
    noise = rng.normal(0, 8, (3, 2016))
    loads = pd.DataFrame({"a": 50 + 10 * day + noise[0], "b": 50 + noise[1], "c": 6 + 5 * day})
    assert classify_each(loads)["a"] == "random"
    assert filtered_classes(loads, 12, 0.8).tolist() == ["deterministic", "random", "negligible"]


def test_the_filtered_baseline_differs_by_the_servers_that_are_steady_but_busy():
    values, truth = planted_fleet()
    week = survey(Series(values, 300.0, None, None, ()))
    busy = ((truth == "negligible") & (values.mean() > 10)).sum()
    table = agreement_table({"ours": week})
    assert table["negligible"].tolist() == [20 - busy] * 3
    assert table["ours_pct"][1] == pytest.approx(100 - 2 * busy)


def test_timings_do_not_rest_on_a_clock_that_ticks_as_slowly_as_windowss(monkeypatch):
    monkeypatch.setattr("time.process_time", lambda: 0.0156)
    assert (measure_cost([50])[["pca_ms", "per_server_ms"]] > 0).all(axis=None)
