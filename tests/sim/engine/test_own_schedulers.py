"""A user's scheduler is asked once for each job, in order, and its ranks may be anything."""

from itertools import count

import numpy as np
import pandas as pd
import pytest
from builders import in_ticks, random_tasks, scenario, task

from qosdx import Simulation


def slices(built, scheduler=None):
    return Simulation(built, scheduler=scheduler, trace=("0s", "9s")).finish().slices


def test_it_is_asked_once_for_each_job_by_release_and_then_by_task():
    asked = []

    def remembering(task, level, release_ns):
        asked.append((release_ns // 10**6, task.name))
        return len(asked)

    tasks = [task("z", "20ms", "1ms"), task("a", "30ms", "1ms")]
    Simulation(scenario(tasks, "61ms", monitors={"period": "7ms"}), scheduler=remembering).finish()
    assert asked == [(0, "z"), (0, "a"), (20, "z"), (30, "a"), (40, "z"), (60, "z"), (60, "a")]


@pytest.mark.slow
@pytest.mark.parametrize("cores", [1, 3])
def test_a_counter_of_the_calls_is_first_in_first_out(cores):
    tasks, calls = random_tasks(np.random.default_rng(cores), cores=cores), count()
    ours = slices(in_ticks("edf", tasks, 2000, cores), lambda task, level, at: next(calls))
    pd.testing.assert_frame_equal(ours, slices(in_ticks("fifo", tasks, 2000, cores)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "dress", [lambda ns: (str(ns).zfill(20), 0), lambda ns: 1 - 1 / ns, lambda ns: ns * 10**30]
)
def test_ranks_of_any_kind_in_the_order_of_the_deadlines_are_edf(dress):
    """Thousands of different ranks, so that their labels are given out anew many times."""
    built = in_ticks("edf", random_tasks(np.random.default_rng(5), load=1.2, cores=2), 3000, 2)
    ours = slices(built, lambda task, level, release_ns: dress(release_ns + level.deadline_ns))
    pd.testing.assert_frame_equal(ours, slices(built))


def test_ranks_that_always_fall_into_the_same_gap_keep_their_order():
    """Each new job of `b` outranks the last, and none outranks `a`."""
    tasks = [task("a", "10ms", "5ms"), task("b", "1ms", "2ms", on_miss="continue")]
    built = scenario(tasks, "100ms")
    ours = slices(built, lambda task, level, at: 0 if task.name == "a" else 1 / (at + 1))
    expected = slices(built.with_settings({"cluster.scheduler": "fp", "tasks.a.priority": 1}))
    pd.testing.assert_frame_equal(ours, expected)
