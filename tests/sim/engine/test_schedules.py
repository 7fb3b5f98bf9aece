"""The schedule of one node, against SimSo, a naive simulator, pyRTA and theory."""

import json
import math
from fractions import Fraction

import naive
import numpy as np
import pandas as pd
import pytest
import response_time_analysis as rta
from builders import FIXTURES, TROUBLES, in_ticks, random_tasks, scenario, task

from qosdx import Simulation, check, load_scenario, run

CASES = [
    case
    for name in ("cases.json", "multicore.json")
    for case in json.loads((FIXTURES / "scheduling" / name).read_text())["cases"]
]


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_counts_and_worst_responses_equal_simsos(case):
    tasks = [
        {key.removesuffix("_ms"): value for key, value in each.items()}
        | {"on_miss": case["on_miss"]}
        for each in case["tasks"]
    ]
    built = in_ticks(case["scheduler"], tasks, case["duration_ms"], case.get("cores", 1))
    found = run(built).tasks.set_index("task")
    for name, expected in case["expected"].items():
        ours = {
            key: None if pd.isna(found.at[name, key]) else found.at[name, key] for key in expected
        }
        assert ours == expected


def last_in_first_out(task, level, release_ns):
    return -release_ns


def ticks(result, duration, cores=1):
    schedule = [[None] * cores for _ in range(duration)]
    for ran in result.slices.itertuples():
        for tick in range(ran.start_ns // 10**6, ran.end_ns // 10**6):
            schedule[tick][ran.core - 1] = ran.task
    return schedule


@pytest.mark.slow
@pytest.mark.parametrize("scheduler", naive.RANKS)
def test_every_tick_equals_the_naive_simulator_whatever_the_monitor_period(scheduler):
    """With ties, aborts beside late jobs, deadlines beyond the period and sporadic releases.

    On one to four cores, with and without costs for a switch and a migration.
    """
    for seed in range(20):
        rng = np.random.default_rng([seed, len(scheduler), ord(scheduler[0])])
        cores, costs = [1, 2, 1, 4, 3][seed % 5], [(0, 0), (0, 0), (1, 2), (0, 1)][seed % 4]
        tasks = random_tasks(rng, cores=cores)
        monitors = {"period": f"{rng.choice([7.3, 20, 1000])}ms"}
        own = last_in_first_out if scheduler == "lifo" else None
        built = in_ticks("edf" if own else scheduler, tasks, 200, cores, *costs, monitors=monitors)
        result = Simulation(built, scheduler=own, trace=("0s", "1s")).finish()
        counts, schedule = naive.simulate(scheduler, tasks, 200, cores, *costs)
        assert ticks(result, 200, cores) == schedule, seed
        for row in result.tasks.to_dict("records"):
            expected = counts[row["task"]]
            responses = sorted(expected.pop("responses"))
            assert {key: row[key] for key in expected} == expected, seed
            assert row["released"] == row["completed"] + row["aborted"] + row["pending_at_end"]
            assert row["released"] == (result.jobs["task"] == row["task"]).sum()
            if responses:
                median = responses[math.ceil(len(responses) / 2) - 1]
                assert row["worst_response_ms"] == responses[-1]
                assert median <= row["p50_response_ms"] <= 1.01 * median


@pytest.mark.slow
def test_edf_misses_nothing_up_to_full_utilisation_and_something_beyond():
    rng, verdicts = np.random.default_rng(1), set()
    for _ in range(25):
        tasks = random_tasks(rng, load=rng.uniform(0.9, 1.3), implicit=True, plain=True)
        load = sum(Fraction(each["wcet"], each["period"]) for each in tasks)
        if not 1 < load < 1.03:  # a slight overload may need more time to show
            missed = run(in_ticks("edf", tasks, 3000)).totals["deadline_misses"]
            assert (missed == 0) == (load <= 1)
            verdicts.add(load <= 1)
    assert verdicts == {True, False}


def test_edf_misses_nothing_at_exactly_full_utilisation():
    tasks = [task("a", "6ms", "2ms"), task("b", "10ms", "5ms"), task("c", "42ms", "7ms")]
    result = run(scenario(tasks, "2100ms"))
    assert result.totals["deadline_misses"] == 0
    assert result.nodes["cpu_pct"][0] == 100


@pytest.mark.parametrize("speed", [0.3, 0.7, 1.1, 1.5, 3, 7])
def test_an_exactly_full_load_fits_at_any_speed(speed):
    tasks = [task(name, "6ms", f"{2 * speed:.1f}ms") for name in "abc"]
    uneven = [task("a", "3ms", f"{speed:.1f}ms"), task("b", "3ms", f"{speed - 0.1:.1f}ms")]
    uneven.append(task("c", "6ms", f"{2 * speed + 0.2:.1f}ms"))
    for each in tasks, uneven:
        built = scenario(each, "600ms", [{"name": "n", "speed": speed}])
        assert run(built).totals["deadline_misses"] == 0
        assert check(built)[0]["verdict"][0] == "schedulable"


def test_the_full_load_that_rounding_once_made_miss():
    built = load_scenario(TROUBLES / "full-load-speed.toml")
    assert run(built).totals["deadline_misses"] == 0
    assert check(built)[0]["verdict"][0] == "schedulable"


@pytest.mark.slow
def test_fixed_priority_worst_responses_equal_pyrta():
    rng, compared = np.random.default_rng(2), 0
    for _ in range(25):
        tasks = random_tasks(rng, load=0.95, plain=True)
        if sum(each["wcet"] / each["period"] for each in tasks) >= 0.99:
            continue
        model, peers = rta.model, []
        for priority, each in enumerate(tasks):
            each["priority"] = priority
            arrivals, cost = model.Periodic(each["period"]), model.WCET(each["wcet"])
            deadline, rank = model.Deadline(each["deadline"]), model.Priority(priority)
            peers.append(model.Task(arrivals, model.FullyPreemptive(cost), deadline, rank))
        bounds = [rta.fp.rta(model.taskset(*peers), p, model.IdealProcessor()) for p in peers]
        built = in_ticks("fp", tasks, 3000)
        expected = [bound.response_time_bound for bound in bounds]
        assert run(built).tasks["worst_response_ms"].tolist() == expected
        assert check(built)[1]["response_bound_ms"].tolist() == expected
        compared += 1
    assert compared >= 15


@pytest.mark.slow
@pytest.mark.parametrize("scheduler", ["edf", "rm", "dm", "fp", "fifo"])
def test_a_definite_verdict_is_borne_out_by_the_naive_simulator(scheduler):
    rng, verdicts = np.random.default_rng(3), set()
    for _ in range(40):
        tasks = random_tasks(rng, load=rng.uniform(0.3, 1.1), plain=True)
        nodes = check(in_ticks(scheduler, tasks, 10))[0]
        verdict = nodes["verdict"][0]
        if verdict != "not proven" and not 100 < nodes["cpu_pct"][0] < 110:
            counts = naive.simulate(scheduler, tasks, 1500)[0].values()
            missed = sum(each["completed_late"] + each["overdue_at_end"] for each in counts)
            assert (missed == 0) == (verdict == "schedulable"), tasks
            verdicts.add(verdict)
    assert verdicts == {"schedulable", "unschedulable"}


def test_offsets_can_save_what_the_test_cannot_prove():
    tasks = [task("a", "10ms", "5ms", deadline="5ms"), task("b", "10ms", "5ms", deadline="5ms")]
    assert check(scenario(tasks))[0]["verdict"][0] == "unschedulable"
    tasks[1]["offset"] = "5ms"
    assert check(scenario(tasks))[0]["verdict"][0] == "not proven"
    assert run(scenario(tasks)).totals["deadline_misses"] == 0


def test_a_tie_goes_to_the_earlier_release_and_then_to_the_task_listed_first():
    tasks = [
        task("late", "10ms", "2ms", offset="1ms", deadline="9ms"),
        task("z", "10ms", "2ms"),
        task("a", "10ms", "2ms"),
    ]
    result = Simulation(scenario(tasks, "10ms"), trace=("0s", "1s")).finish()
    assert ticks(result, 6) == [["z"], ["z"], ["a"], ["a"], ["late"], ["late"]]


def test_at_the_last_instant_a_job_completes_but_none_is_released():
    totals = run(scenario([task("a", "10ms", "10ms")], "30ms")).totals
    assert (totals["released"], totals["completed"], totals["deadline_misses"]) == (3, 3, 0)


def test_at_one_instant_jobs_complete_before_a_fault_and_are_released_after_it():
    crash = {"cause": "crash", "target": "n1", "at": "20ms"}
    row = run(scenario([task("a", "10ms", "10ms")], "30ms", faults={"script": [crash]})).tasks
    assert (row["completed"][0], row["aborted"][0]) == (2, 1)


@pytest.mark.slow
def test_the_monitor_period_changes_no_job_under_noise_drift_and_faults():
    def jobs(period):
        settings = {"duration": "20s", "faults.every": "2s", "monitors.period": period}
        built = load_scenario("reference", settings)
        return Simulation(built, seed=3, manager="none", trace=("0s", "20s")).finish().jobs

    coarse = jobs("20s")
    assert (coarse["outcome"] == "aborted").any()
    pd.testing.assert_frame_equal(coarse, jobs("137ms"))
