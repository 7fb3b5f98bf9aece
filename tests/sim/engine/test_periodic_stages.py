"""Periodic stages, against known systems, a naive simulator and hand calculations."""

import pytest
from chain_builders import PERIODIC, of_graph_case

from qosdx import load_scenario, run

AGES = ["max_reaction_ms", "max_age_ms", "max_reduced_age_ms"]


def steer(built, **keys):
    return run(built, **keys).chains.iloc[0]


@pytest.mark.parametrize("case", PERIODIC, ids=[case["id"] for case in PERIODIC])
@pytest.mark.parametrize("part", ["chains", "chains_from_start"])
def test_reaction_times_and_ages_equal_the_known_ones(case, part):
    warmup = f"{case['warmup'] * (part == 'chains')}ms"
    found = run(of_graph_case(case, {"warmup": warmup})).chains.set_index("chain")
    for name, expected in case["expected"][part].items():
        assert found.loc[name, AGES].tolist() == [expected[key.removesuffix("_ms")] for key in AGES]
        mean_ms = expected["total_reduced_age"] / expected["outputs"]
        assert found.at[name, "mean_reduced_age_ms"] == pytest.approx(mean_ms)


def test_the_driving_stack_has_its_known_latencies_and_loses_nothing_without_faults():
    """TU Dortmund's analysis gives these figures too."""
    result = run(
        load_scenario("driving", {"faults.every": None, "duration": "30s", "warmup": "2s"})
    )
    assert result.chains["max_age_ms"].tolist() == [908, 855, 65, 98, 98, 164, 430]
    assert result.chains["max_reaction_ms"].tolist() == [908, 855, 65, 98, 98, 164, 430]
    assert result.chains["max_reduced_age_ms"].tolist() == [903, 850, 60, 93, 93, 159, 425]
    assert (result.totals["utility_lost_pct"], result.totals["deadline_misses"]) == (0, 0)
