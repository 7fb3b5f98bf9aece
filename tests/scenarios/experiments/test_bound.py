"""The lower bound on any manager's loss."""

import numpy as np
import pytest
from builders import LEVELS, fault, scenario, task
from random_scenarios import anything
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


@pytest.mark.parametrize("seed", range(25))
def test_nor_in_any_scenario(seed):
    built = anything(seed)
    assert (
        0 <= least_loss_pct(built, seed) <= run(built, seed=seed).totals["utility_lost_pct"] + 1e-9
    )
