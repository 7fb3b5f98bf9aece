"""Every feature of a snapshot, against values worked out by hand."""

import pytest
from builders import Idle, fault, worked_example

from qosdx import Simulation
from qosdx.diagnosis import train
from qosdx.rms import FEATURES

CALM = dict.fromkeys(FEATURES, 0) | {
    **dict.fromkeys(["node_slowness", "suspect_input", "suspect_item_cost", "cluster_input"], 1),
    "node_cpu_pct": 40,
    "node_memory_pct": 20,
    "part_none": 1,
}


def rise(points):
    """The node's load has changed by so much. `part_none` stands for 5 points."""
    change = {"node_cpu_trend_pct": points, "node_excess_cpu_pct": points}
    return {"node_cpu_pct": 40 + points, **change, "part_none": 5 / abs(points)}


# Each fault begins at 10 s, and is looked at three readings later.
CASES = {
    "healthy": ([], {}),
    "surge": (
        [fault("surge", "a", size=3)],
        rise(40) | {"suspect_input": 3, "suspect_age_s": 3, "part_task_input": 1},
    ),
    "heavy_input": (
        [fault("heavy_input", "b", size=4)],
        rise(30) | {"suspect_item_cost": 4, "part_item_cost": 1},
    ),
    "runaway": (
        [fault("runaway", "a", size=1.5)],
        rise(30) | {"suspect_spin_cpu_pct": 30, "part_spin": 1},
    ),
    "memory_leak": (  # the reading comes just before its third step
        [fault("memory_leak", "a", size=0.05)],
        {"node_memory_pct": 30, "suspect_extra_memory_pct": 10, "part_memory": 1, "part_none": 0.5},
    ),
    "cpu_hog": (
        [fault("cpu_hog", "n1", size=0.25)],
        rise(25) | {"node_foreign_cpu_pct": 25, "part_foreign": 1},
    ),
    "throttle": (
        [fault("throttle", "n1", size=0.5)],
        rise(40) | {"node_slowness": 2, "part_slowness": 1},
    ),
    "global_surge": (
        [fault("global_surge", size=1.5)],
        rise(20) | {"cluster_input": 1.5, "cluster_input_trend": 0.5, "part_cluster_up": 1},
    ),
    "lull": (
        [fault("lull", size=0.5)],
        rise(-20) | {"cluster_input": 0.5, "cluster_input_trend": -0.5, "part_cluster_down": 1},
    ),
    "departure": (  # of b and c; the trend leaves out changes of the allocation
        [fault("departure", "n1")],
        rise(-20)
        | {"node_cpu_trend_pct": 0, "node_memory_pct": 10}
        | {"node_departed_cpu_pct": 20, "part_departed": 1},
    ),
    "crash": ([fault("crash", "n1")], {"node_silent": 1, "part_none": 0}),
}


def snapshots(built):
    return Simulation(built, manager=Idle()).finish().snapshots.query("meta_node == 'n1'")


def last(built):
    return snapshots(built).iloc[-1][list(FEATURES)].to_dict()


@pytest.mark.slow
@pytest.mark.parametrize("speed", [1, 2])
@pytest.mark.parametrize("cause", CASES)
def test_each_fault_gives_its_own_signs_and_no_other(cause, speed):
    script, signs = CASES[cause]
    assert last(worked_example(script, speed)) == pytest.approx(CALM | signs, abs=1e-4)


def test_two_factors_share_what_they_add_together():
    """The surge adds 20 points alone and 25 on the slow node; the throttle 10 alone, and 15."""
    found = last(worked_example([fault("surge", "a", size=2), fault("throttle", "n1", size=0.8)]))
    assert found["node_excess_cpu_pct"] == pytest.approx(35)
    assert (found["part_task_input"], found["part_slowness"]) == pytest.approx((1, 12.5 / 22.5))


def test_trends_pass_after_five_readings_and_an_age_stops_at_20_s():
    script = [fault("surge", "a", size=3), fault("global_surge", size=1.1)]
    table = snapshots(worked_example(script, duration="40s")).set_index("meta_time_s")
    assert table["node_cpu_trend_pct"][[15, 16]].tolist() == pytest.approx([48, 0], abs=1e-4)
    assert table["cluster_input_trend"][[15, 16]].tolist() == pytest.approx([0.1, 0], abs=1e-4)
    assert table["suspect_age_s"][[29, 30, 39]].tolist() == [19, 20, 20]


@pytest.mark.parametrize("script", [[], [fault("departure", "n1", "2s")]])
def test_a_task_that_leaves_as_declared_is_no_sign(script):
    table = snapshots(worked_example(script, **{"tasks.b.leave": "5s", "tasks.c.leave": "5s"}))
    later = table.query("meta_time_s > 5")
    assert set(later["cause"]) == {"healthy"}
    assert set(later["part_departed"]) == set(later["node_departed_cpu_pct"]) == {0}


@pytest.mark.slow
@pytest.mark.parametrize("cause", CASES)
def test_the_heuristic_names_each_cause_without_having_seen_it(cause):
    model = train(snapshots(worked_example([fault("lull", size=0.5)])), "heuristic")
    assert model.diagnose_one(CALM | CASES[cause][1]).cause == cause
