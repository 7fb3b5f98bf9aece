import numpy as np
import pandas as pd
import pytest

from qosdx.characterization import inject_change, planted_fleet


def test_a_planted_fleet_follows_its_seed_and_sizes():
    values, truth = planted_fleet(3, 2, 1, samples=50, seed=7)
    assert truth.value_counts().to_dict() == {"deterministic": 3, "random": 2, "negligible": 1}
    assert values.equals(planted_fleet(3, 2, 1, samples=50, seed=7)[0])
    assert not values.equals(planted_fleet(3, 2, 1, samples=50, seed=8)[0])


def test_an_injected_change_is_one_exponential_load_on_three_tenths_of_the_servers():
    zeros = pd.DataFrame(np.zeros((5000, 100)))
    values, carriers = inject_change(zeros, 1000)
    assert len(carriers) == 30
    assert not values.iloc[:1000].any(axis=None)
    assert not values.drop(columns=carriers).any(axis=None)
    load = values[carriers].iloc[1000:]
    assert np.linalg.matrix_rank(load) == 1
    assert load.mean().between(0.6 * 19, 1.4 * 21).all()
    assert (load.std() / load.mean()).mean() == pytest.approx(1, abs=0.05)
