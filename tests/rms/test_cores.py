"""Monitors, faults, energy and managers on a node with several cores. Worked out by hand."""

import pytest
from builders import between, fault, repository_at, scenario, task

from qosdx import run

GRADES = [{"wcet": f"{ms}ms", "utility": ms / 40} for ms in (10, 20, 40)]
MANAGERS = ["first-fit", "blind", "exhaustive", "oracle"]


def four_cores(*script, nodes=1, **settings):
    """`a` takes 40% of a core at its top level, and the others 20% each: a quarter of the node."""
    tasks = [task("a", levels=GRADES, node="n1"), task("b", count=3, node="n1")]
    settings = {"cluster.cores": 4, **settings}
    return scenario(tasks, "40s", nodes, settings=settings, faults={"script": list(script)})


def test_load_and_power_are_shares_of_all_cores():
    seen, true = repository_at("5s", four_cores()), between(run(four_cores()), "n1", 0, 40)
    assert (true["cpu_pct"], true["power_w"]) == pytest.approx((25, 125))
    assert (seen.readings.node_cpu[0], seen.cpu[0]) == pytest.approx((0.25, 0.25))
    assert seen.core_cpu[0] == pytest.approx(0.4)


def test_a_task_cannot_use_more_than_one_core_for_its_jobs_or_for_spinning():
    surged = run(four_cores(fault("surge", "a", size=5)))
    assert between(surged, "n1", 11, 40)["cpu_pct"] == pytest.approx(100 * (1 + 0.6) / 4)
    assert surged.tasks["deadline_misses"].tolist() == [300, 0, 0, 0]
    spinning = four_cores(fault("runaway", "a", size=5))
    assert between(run(spinning), "n1", 11, 40)["cpu_pct"] == pytest.approx(40)
    assert repository_at("20s", spinning).estimates.spin_cpu[0] == pytest.approx(0.6)


def test_a_foreign_process_and_a_throttle_touch_every_core():
    hogged = repository_at("20s", four_cores(fault("cpu_hog", "n1", size=0.5)))
    assert (hogged.cpu[0], hogged.core_cpu[0]) == pytest.approx((0.75, 0.9))
    slow = repository_at("20s", four_cores(fault("throttle", "n1", size=0.5)))
    assert (slow.cpu[0], slow.core_cpu[0]) == pytest.approx((0.5, 0.8))


@pytest.mark.slow
@pytest.mark.parametrize("detail", ["rich", "plain"])
@pytest.mark.parametrize("manager", MANAGERS)
def test_a_task_that_outgrows_a_core_is_lowered_on_a_half_empty_node_and_raised_after(
    manager, detail
):
    """It would take 1.6 cores at the top level, and 0.8 at the middle one."""
    settings = {"monitors.detail": detail, "actions.restart": "1h"}  # too dear to try
    built = four_cores(fault("surge", "a", size=4, duration="15s"), **settings)
    result = run(built, manager=manager)
    assert result.actions[["action", "level"]].to_numpy().tolist() == [
        ["lower_qos", 2],
        ["raise_qos", 3],
    ]
    assert result.tasks["deadline_misses"][0] <= 25
    assert result.alarms.query("kind == 'slack' and time_s < 25").empty
    assert set(result.alarms.query("kind == 'misses'")["cause"]) == {"surge"}


def test_the_planner_replicates_a_task_that_no_core_can_carry_and_does_not_move_it():
    settings = {"tasks.a.levels": None, "tasks.a.wcet": "40ms"}
    result = run(four_cores(fault("surge", "a", size=3), nodes=2, **settings), manager="blind")
    assert result.actions["action"].tolist() == ["replicate"]
    assert result.utility_over_time.query("time_s > 16")["utility_pct"].min() == 100


def test_a_snapshot_is_in_percent_of_all_cores_and_still_names_the_sign():
    built = four_cores(fault("surge", "a", size=3), **{"cluster.cores": 32})
    [row, *_] = run(built, manager="blind").snapshots.query("cause == 'surge'").to_dict("records")
    assert row["node_cpu_pct"] == pytest.approx(100 * (1.2 + 0.6) / 32)
    assert row["part_task_input"] == 1
