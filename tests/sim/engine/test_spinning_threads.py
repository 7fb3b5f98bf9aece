"""A spinning thread that has its task's priority, against hand calculations."""

import pytest
from builders import fault, scenario, task

from qosdx import run


def spinning(spinner, spin="priority", scheduler="fp", **keys):
    """Three tasks take 30%, 10% and 10%. One's thread spins on half of the core."""
    tasks = [
        task("high", "10ms", "3ms", priority=3, deadline="4ms"),
        task("middle", "100ms", "10ms", priority=2),
        task("low", "1s", "100ms", priority=1),
    ]
    script = [fault("runaway", spinner, "0s", size=0.5 / (0.3 if spinner == "high" else 0.1))]
    nodes = [{"name": "n", "scheduler": scheduler, "spin": spin}]
    return scenario(tasks, "10s", nodes, faults={"script": script}, **keys)


def test_by_default_a_spinner_of_the_lowest_priority_makes_the_highest_miss():
    assert run(spinning("low", spin="share")).tasks["deadline_misses"][0] == 1000


@pytest.mark.parametrize("scheduler", ["fp", "rm", "dm"])
def test_with_its_tasks_priority_it_delays_no_job_that_outranks_it(scheduler):
    result = run(spinning("low", scheduler=scheduler))
    # The lowest job takes 200 ms of the core, and the others take 40 ms in each 100 meanwhile.
    assert result.tasks["worst_response_ms"].tolist() == [3, 16, 200 + 3 * 40 + 10 + 5 * 3]
    assert result.totals["deadline_misses"] == 0


def test_it_slows_its_own_task_and_those_below():
    assert run(spinning("middle")).tasks["worst_response_ms"].tolist()[:2] == [3, 20 + 3 * 3]
    assert run(spinning("high")).tasks["deadline_misses"][0] == 1000


def test_it_gets_its_share_only_of_the_time_that_better_jobs_leave():
    result = run(spinning("low"), readings=True)
    assert result.nodes["cpu_pct"][0] == pytest.approx(30 + 10 + 10 + 60 / 2)
    cpu_pct = result.readings.groupby("task")["cpu_pct"].mean()
    assert cpu_pct[["high", "middle", "low"]].tolist() == pytest.approx([30, 10, 10 + 60 / 2])


def test_the_manager_knows_that_such_a_thread_does_no_harm():
    assert run(spinning("low"), manager="blind").actions.empty
    assert "restart" in run(spinning("low", spin="share"), manager="blind").actions["action"].array


def test_a_scheduler_without_priorities_gets_a_warning_and_keeps_the_default():
    with pytest.warns(UserWarning, match="has no effect under 'edf'"):
        built = spinning("low", scheduler="edf")
    assert run(built).tasks["deadline_misses"][0] == 1000
