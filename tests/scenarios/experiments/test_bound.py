"""The lower bound on any manager's loss."""

import numpy as np
import pytest
from builders import LEVELS, fault, scenario, task
from random_scenarios import anything, chained
from scipy.optimize import linprog

from qosdx import load_scenario, run
from qosdx.scenarios.experiments.bound import least_loss_pct


@pytest.mark.parametrize("seed", range(8))
def test_it_is_the_optimum_of_the_linear_programme(seed):
    rng = np.random.default_rng(seed)
    wcet_ms = np.sort(rng.choice(np.arange(1, 90), (6, 3), replace=False))
    utility, weight = np.sort(rng.uniform(0.1, 1, (6, 3))), rng.uniform(1, 5, 6)
    tasks = [
        task(
            f"t{n}",
            weight=weight[n].item(),
            levels=[
                {"wcet": f"{w}ms", "utility": u}
                for w, u in zip(wcet_ms[n], utility[n].tolist(), strict=True)
            ],
        )
        for n in range(6)
    ]
    earned = weight[:, None] * utility
    one_level_each = np.kron(np.eye(6), np.ones(3))
    best = linprog(-earned.ravel(), [wcet_ms.ravel(), *one_level_each], [200, *[1] * 6])
    expected = 100 * (1 + best.fun / earned[:, -1].sum())
    assert least_loss_pct(scenario(tasks, "4s", 2), 0) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("script", "lost_pct"),
    [
        (fault("crash", "n1"), 18.75),  # for half of the run, 60 of 160 points of CPU are missing
        (fault("cpu_hog", "n1", size=0.7), 9.375),
        (fault("throttle", "n1", size=0.3), 9.375),
        (fault("global_surge", size=2), 18.75),
        (fault("surge", "a1", size=4), 6.25),  # a1 keeps 80 of its 160, and is one of four
        (fault("runaway", "a1", size=4), 0),  # a restart cures it
        (fault("lull", size=0.5), 0),
    ],
)
def test_what_each_fault_forces(script, lost_pct):
    built = scenario([task(wcet="40ms", count=4)], "20s", 2, faults={"script": [script]})
    assert least_loss_pct(built, 0) == pytest.approx(lost_pct, abs=0.01)


def test_the_warm_up_counts_for_nothing():
    script = [fault("crash", "n1", at="0s", duration="10s")]
    tasks = [task(levels=LEVELS, count=6)]
    assert least_loss_pct(scenario(tasks, "20s", 2, faults={"script": script}), 0) > 5
    assert (
        least_loss_pct(scenario(tasks, "20s", 2, faults={"script": script}, warmup="10s"), 0) == 0
    )


def test_no_manager_loses_less_on_a_busy_cluster():
    busy = {"duration": "100s", "faults.every": "10s", "faults.causes": ["surge", "crash"]}
    built = load_scenario("reference", busy)
    assert 0 < least_loss_pct(built, 0) < run(built, manager="oracle").totals["utility_lost_pct"]


@pytest.mark.parametrize(("period", "lost_pct"), [("40ms", 1.6), ("1s", 0)])
def test_a_short_crash_costs_only_the_jobs_that_are_released_and_due_within_it(period, lost_pct):
    """From 1.45 s to 1.65 s, those are four of the 250 jobs of 40 ms."""
    script = [fault("crash", at="1.45s", duration="200ms")]
    tasks = [task(period=period, wcet="4ms")]
    built = scenario(tasks, "10s", actions={"restart": "0s"}, faults={"script": script})
    assert least_loss_pct(built, 0) == pytest.approx(lost_pct)
    assert lost_pct <= run(built).totals["utility_lost_pct"]


def test_it_holds_where_only_the_cheap_jobs_can_meet_their_deadlines():
    cost = {"distribution": "lognormal", "spread": 3.0}
    built = scenario([task(wcet="300ms", cost=cost)], "100s")
    assert 0 < least_loss_pct(built, 0) <= run(built).totals["utility_lost_pct"] < 66


def test_levels_with_periods_of_their_own_give_nearly_the_fluid_optimum():
    """Half of the time at 150% and half at 50% of the CPU just fits, and earns 80%."""
    levels = [
        {"wcet": "75ms", "period": "150ms", "utility": 0.6},
        {"wcet": "75ms", "period": "50ms", "utility": 1.0},
    ]
    assert 18 < least_loss_pct(scenario([task(levels=levels)], "60s"), 0) <= 20


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(18))
def test_nor_in_any_scenario_with_short_faults(seed):
    short = {"faults.every": "1s", "faults.duration": ["50ms", "3s"], "actions.restart": "0s"}
    built = anything(seed).with_settings(short if seed % 2 else {})
    built = chained(built, seed) if seed % 3 == 0 else built
    least_pct = least_loss_pct(built, seed)
    for manager in "none", "oracle":
        lost_pct = run(built, seed=seed, manager=manager).totals["utility_lost_pct"]
        assert 0 <= least_pct <= lost_pct + 1e-6
