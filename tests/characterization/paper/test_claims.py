import pandas as pd
import pytest

from qosdx.characterization import inject_change, planted_fleet
from qosdx.characterization.paper.claims import claims_table, run_experiments
from qosdx.characterization.paper.cost import cost_sentences, measure_cost
from qosdx.formats.series import Series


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
    timings = {"servers": [50, 1000], "pca_ms": pca_ms, "per_server_ms": [2, 20]}
    (sentence,) = cost_sentences(pd.DataFrame(timings).assign(autocorrelation="by FFT"))
    assert finding in sentence


def test_timings_do_not_rest_on_a_clock_that_ticks_as_slowly_as_windowss(monkeypatch):
    monkeypatch.setattr("time.process_time", lambda: 0.0156)
    assert (measure_cost([50])[["pca_ms", "per_server_ms"]] > 0).all(axis=None)
