import numpy as np
import pandas as pd
import pytest

from qosdx.diagnosis import RuleDiagnoser
from qosdx.diagnosis.learners.discovery import discover


def naive_rules(values, codes):
    """The paper's description, word for word: try every threshold afresh for each rule."""
    rules = []
    while len(set(codes)) > 1:
        best = None
        for feature, column in enumerate(values.T):
            levels = np.unique(column)
            for exceeds in (False, True):
                for threshold in (levels[1:] + levels[:-1]) / 2:
                    group = (column > threshold) == exceeds
                    if len(set(codes[group])) == 1 and (best is None or group.sum() > best[4]):
                        best = (feature, threshold, exceeds, codes[group][0], group.sum())
        if best is None:
            break
        rules.append(best)
        rest = (values[:, best[0]] > best[1]) != best[2]
        values, codes = values[rest], codes[rest]
    return rules, len(codes)


@pytest.mark.parametrize("levels", [4, 12, 30, 1000])
@pytest.mark.parametrize("seed", range(4))
def test_the_presorted_search_finds_the_rules_of_a_naive_one(levels, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, levels, (50, 3)).astype(float)
    codes = np.where(rng.random(50) < 0.25, rng.integers(0, 3, 50), 3 * values[:, 0] // levels)
    rules, rest = discover(values, codes.astype(int))
    assert (rules, rest.sum()) == naive_rules(values, codes)


def test_the_largest_group_is_peeled_first_and_the_reason_is_its_rule():
    X = pd.DataFrame({"cpu_pct": [10, 20, 50, 80, 90, 95]})
    rules = RuleDiagnoser().fit(X, ["lull", "lull", "ok", "hog", "hog", "hog"])
    assert rules.n_rules_ == 2
    assert rules.diagnose_one([70]).reason == (
        "rule 1 of 2 is the first to apply: cpu_pct = 70 > 65 (3 of 3 such labelled cases)"
    )
    assert [rules.predict_one([x]) for x in (35, 36, 65, 66)] == ["lull", "ok", "ok", "hog"]


def test_without_a_pure_group_the_most_frequent_cause_is_the_fallback():
    xor = RuleDiagnoser().fit([[0, 0], [1, 1], [0, 1], [1, 0], [1, 0]], list("aabbb"))
    assert xor.n_rules_ == 0
    assert xor.diagnose_one([0, 0])[::2] == ("b", "no rule applies (3 of 5 such labelled cases)")


def test_a_threshold_fits_between_neighbouring_floats():
    low = np.nextafter(1.0, 2)
    X = [[0.0], [low], [np.nextafter(low, 2)]]
    assert RuleDiagnoser().fit(X, list("aab")).predict(X).tolist() == list("aab")
