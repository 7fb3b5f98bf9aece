import numpy as np
import pytest
from scipy.signal import lfilter

from qosdx.characterization.autocorrelation import autocorrelation_at, autocorrelation_function


def test_a_short_ramp_gives_the_values_worked_out_by_hand():
    assert autocorrelation_function(np.arange(1.0, 6)) == pytest.approx([1, 0.4, -0.1])


@pytest.mark.parametrize("missing", [0, 0.3])
def test_an_autoregressive_series_decays_by_its_coefficient_with_or_without_gaps(missing):
    rng = np.random.default_rng(0)
    series = lfilter([1], [1, -0.9], rng.normal(size=50_000))
    series[rng.random(len(series)) < missing] = np.nan
    function = autocorrelation_function(series)
    assert function[:4] == pytest.approx(0.9 ** np.arange(4), abs=0.01)

    centred = np.nan_to_num(series - np.nanmean(series))[:, np.newaxis]
    assert autocorrelation_at(centred, ~np.isnan(series)[:, np.newaxis], 3) == pytest.approx(
        function[3]
    )
