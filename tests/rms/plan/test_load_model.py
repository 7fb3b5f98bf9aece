"""What the planner expects of an action, against values worked out by hand."""

import numpy as np
import pytest
from builders import fault, repository_at, worked_example

from qosdx.rms import Action
from qosdx.rms.plan.load_model import LoadModel
from qosdx.rms.plan.potential import NONE, potential

A, N1, N2 = 0, 0, 1
RESTART, MIGRATE = Action("restart", A), Action("migrate", A, N1, N2)
REPLICATE = Action("replicate", A, target=N2)
TWO_LEVELS = {
    "tasks.a.wcet": None,
    "tasks.a.levels": [{"wcet": "10ms", "utility": 0.6}, {"wcet": "20ms", "utility": 1}],
}


def model(*script, **settings):
    built = worked_example(script, **TWO_LEVELS | settings)
    return LoadModel(repository_at("13.5s", built))


def test_a_claim_is_the_declared_one_times_the_measured_work():
    claim = model(fault("surge", "a", size=3)).claim(A, N1)
    assert claim.cpu == pytest.approx([0.3, 0.6])
    assert (claim.memory, claim.utility, claim.stake) == ([0.1, 0.1], [1.2, 2], 2)


def test_a_replica_claims_56_percent_of_the_work_and_half_the_utility():
    claim = model().claim(A, N2, REPLICATE)
    assert claim.cpu == pytest.approx([0.056, 0.112])
    assert (claim.utility, claim.stake) == ([0.6, 1], 1)


def test_slowness_stays_with_the_node():
    slow = model(fault("throttle", "n1", size=0.5))
    assert slow.claim(A, N1).cpu == pytest.approx([0.2, 0.4])
    assert slow.claim(A, N2, MIGRATE).cpu == pytest.approx([0.1, 0.2])


@pytest.mark.parametrize(
    ("load_model", "cause", "size", "now", "restarted"),
    [
        ("itemised", "runaway", 1.5, [0.4, 0.5], [0.1, 0.2]),  # spin follows no level
        ("itemised", "surge", 2.5, [0.25, 0.5], [0.25, 0.5]),
        ("totals", "runaway", 1.5, [0.25, 0.5], [0.1, 0.2]),  # the two look alike
        ("totals", "surge", 2.5, [0.25, 0.5], [0.1, 0.2]),
    ],
)
def test_only_the_itemised_model_knows_what_a_restart_cures(
    load_model, cause, size, now, restarted
):
    found = model(fault(cause, "a", size=size), **{"manager.load_model": load_model})
    assert found.claim(A, N1).cpu == pytest.approx(now)
    assert found.claim(A, N1, RESTART).cpu == pytest.approx(restarted)


@pytest.mark.parametrize(("chance", "lowered"), [(0.0, 0.25), (0.5, 0.325), (1.0, 0.4)])
def test_the_share_of_the_excess_that_a_restart_may_cure_follows_no_level(chance, lowered):
    """The task uses 0.5 at its top level, which is 0.3 too much. Its lower level halves work."""
    settings = {"manager.load_model": "totals", "manager.diagnose": "suspects"}
    found = model(fault("surge", "a", size=2.5), **settings, **{"manager.restart_chance": chance})
    assert found.claim(A, N1).cpu == pytest.approx([lowered, 0.5])


def test_room_is_the_threshold_less_headroom_and_foreign_load():
    hogged = model(fault("cpu_hog", "n1", size=0.25))
    assert hogged.room(N1) == pytest.approx((0.69, 0.94))
    assert hogged.free(N1) == pytest.approx((0.29, 0.74))
    assert hogged.left(N1, level=0) == pytest.approx((0.39, 0.74))
    hogged.apply(MIGRATE)
    assert (hogged.free(N1).cpu, hogged.free(N2).cpu) == pytest.approx((0.49, 0.54))


def test_a_move_gains_the_utility_that_need_no_longer_be_shed():
    """n1 is 6 points over its room, and each 10 points of `a` are worth 0.8."""
    hogged = model(fault("cpu_hog", "n1", size=0.6))
    assert hogged.gain(MIGRATE) == pytest.approx(0.48)
    assert hogged.gain(RESTART) == pytest.approx(0)


def test_where_the_lowest_levels_do_not_fit_utility_falls_with_a_power_of_the_excess():
    """A claim's rows are CPU, memory, utility, stake and scratch, by level."""
    claim = [[1.25, 2], [0, 0], [1, 3], [3, 3], [0, 0]]
    assert potential(np.array([claim]), 1, NONE, 1, 1) == pytest.approx(1 / 1.25**2)
    paging = [[0.5], [1.25], [3], [3], [0]]
    assert potential(np.array([paging]), 1, NONE, 1, 1) == pytest.approx(3 / 1.25**4)


def test_a_leak_is_claimed_as_it_will_be_after_the_horizon_unless_the_task_restarts():
    """It has grown to 100 MB in two readings, which count as 12, and the horizon is 30 more."""
    leaking = model(fault("memory_leak", "a", size=0.05))
    assert leaking.claim(A, N1).memory == pytest.approx([0.1 + 0.1 * 42 / 12] * 2)
    assert leaking.claim(A, N1, RESTART).memory == [0.1, 0.1]


def test_a_hard_tasks_stake_is_a_hundred_times_its_utility():
    assert model(**{"tasks.a.hard": True}).claim(A, N1).stake == 200


def test_the_detectors_margins_come_off_the_room():
    built = worked_example()
    wary = LoadModel(repository_at("2s", built, margins=(0.1, 0.2)))
    assert wary.room(N1) == pytest.approx((0.84, 0.74))
