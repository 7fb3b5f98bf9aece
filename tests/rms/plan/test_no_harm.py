"""Where there is no fault, a manager must not make things worse."""

import pytest
from builders import TROUBLES, Idle, scenario, task
from random_scenarios import fault_free

from benchmarks.manager.no_harm import TOLERATED, outcome
from qosdx import load_scenario, run
from qosdx.rms import Action, Plan

pytestmark = pytest.mark.usefixtures("compiled")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*message_kb has no effect")
@pytest.mark.parametrize("name", ["jitter", "iqr", "fifo", "chain-fifo", "breaks-hard-chain"])
def test_blind_loses_no_more_than_none_where_it_once_did(name):
    found = outcome(load_scenario(TROUBLES / f"{name}.toml"), seed=1000)
    assert found.harm_pct < 0.5
    assert not found.breaks_hard_work


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_on_a_random_system_blind_loses_little_unless_it_spares_a_hard_task(seed):
    found = outcome(fault_free(seed), seed)
    assert found.harm_pct <= TOLERATED or found.spares_hard_work
    assert not found.breaks_hard_work


class Meddling(Idle):
    """A manager that restarts the first task at every reading."""

    def every_period(self, repository):
        return Plan((Action("restart", 0),))


def test_the_measure_tells_a_manager_that_does_harm():
    found = outcome(scenario([task(hard=True)], "20s"), 0, Meddling)
    assert (found.harm_pct > 50, found.breaks_hard_work, found.spares_hard_work) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize(("utility", "lowered"), [(0.7, False), (0.99, True)])
def test_a_level_falls_only_if_the_misses_cost_more(utility, lowered):
    """About one job in fifteen outlasts its period at the top level."""
    levels = [{"wcet": "50ms", "utility": utility}, {"wcet": "85ms", "utility": 1}]
    built = scenario([task(levels=levels, cost={"spread": 0.12})], "60s", policy="blind")
    assert (run(built).tasks["level"][0] == 1) == lowered
