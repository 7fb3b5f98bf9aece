"""The sufficient tests for global scheduling, against the naive simulator and theory."""

import naive
import numpy as np
import pytest
from builders import in_ticks, random_tasks

from qosdx import check, load_scenario, run
from qosdx.sim.analysis.many_cores import passes_density_test, response_bounds_ns
from qosdx.sim.analysis.one_core import Periodic


@pytest.mark.slow
@pytest.mark.parametrize("scheduler", ["edf", "rm", "dm", "fp", "fifo"])
def test_what_is_proven_never_misses_and_stays_within_its_bounds(scheduler):
    """With offsets, sporadic tasks, any deadlines and overheads, on one core too."""
    rng, proven, open_ones = np.random.default_rng(4), 0, 0
    for _ in range(150):
        cores, costs = int(rng.integers(1, 5)), [(0, 0), (0, 0), (1, 0), (1, 1)][rng.integers(4)]
        tasks = random_tasks(rng, load=rng.uniform(0.1, 0.7), cores=cores)
        for each in tasks:  # longer, so that an overhead of one tick does not rule out every set
            each |= {key: 3 * each[key] for key in ("period", "wcet", "deadline")}
        nodes, bounds = check(in_ticks(scheduler, tasks, 10, cores, *costs))
        open_ones += nodes["verdict"][0] == "not proven"
        if nodes["verdict"][0] == "schedulable":
            proven += 1
            counts = naive.simulate(scheduler, tasks, 600, cores, *costs)[0].values()
            for count, bound in zip(counts, bounds["response_bound_ms"], strict=True):
                assert count["completed_late"] + count["aborted"] + count["overdue_at_end"] == 0
                assert not max(count["responses"], default=0) > bound, tasks
    assert min(proven, open_ones) >= 10


def test_the_density_bound_is_that_of_goossens_funk_and_baruah():
    """On 4 cores, tasks of at most a half may have a load of 4 - 3 / 2."""
    halves = [Periodic(5, 10, 10)] * 5
    assert passes_density_test(halves, 4)
    assert not passes_density_test([*halves, Periodic(1, 1000, 1000)], 4)
    assert not passes_density_test([Periodic(5, 20, 9), *halves[1:]], 4)


def test_slack_proves_what_one_round_and_the_density_test_cannot():
    """The second example of Bertogna, Cirinei and Lipari: a full task, and three light ones."""
    tasks = [Periodic(1, 1, 1), *[Periodic(1, 10, 10)] * 3]
    assert not passes_density_test(tasks, 2)
    assert response_bounds_ns(tasks, 2, "edf")[0] == 1


def test_fixed_priority_bounds_worked_by_hand():
    """Two tasks never wait. In 20, the first can run 8 and the second 9: 5 + 17 // 2."""
    tasks = [Periodic(4, 10, 10, rank=1), Periodic(3, 8, 8, rank=2), Periodic(5, 20, 20, rank=3)]
    assert response_bounds_ns(tasks, 2, "fp") == [4, 3, 13]


def test_dhalls_effect_is_not_proven_away_and_its_cure_is_proven():
    dhall = load_scenario("dhall")
    nodes, missed = check(dhall)[0], run(dhall).tasks.query("deadline_misses > 0")
    assert nodes["verdict"].tolist() == ["not proven", "schedulable"]
    assert nodes["cpu_pct"][0] == pytest.approx(100 * (0.4 + 100 / 105) / 4)
    assert missed["task"].tolist() == ["edf-heavy"]


def test_a_task_larger_than_a_core_is_unschedulable_on_any_number():
    heavy = {"name": "a", "period": 10, "wcet": 11, "deadline": 30}
    assert check(in_ticks("edf", [heavy], 10, cores=8))[0]["verdict"][0] == "unschedulable"
