"""What a user's manager can read, when it is called, and how it builds on a bundled one."""

import numpy as np
import pandas as pd
import pytest
from builders import LEVELS, Idle, fault, scenario, task
from chain_builders import pipeline

from qosdx import InputError, Simulation, generate, load_scenario, run
from qosdx.diagnosis import train
from qosdx.rms import Action, FirstFit, Plan, Planner


class Reading(Idle):
    def __init__(self):
        self.seen = {}

    def every_period(self, repository):
        self.seen[repository.now_ns / 1e9] = repository.measured
        return Plan()


def measured(built):
    manager = Reading()
    run(built, manager=manager)
    return manager.seen


@pytest.mark.parametrize("warmup", ["0s", "2s", "2.5s"])
def test_it_reads_each_tasks_misses_and_utility_in_every_period(warmup):
    """Task a runs at its lowest level, and every other job of b does not fit beside c's."""
    tasks = [
        task("a", levels=LEVELS, level=1, node="n1"),
        task("b", wcet="60ms", node="n2"),
        task("c", period="200ms", deadline="70ms", wcet="70ms", node="n2"),
    ]
    seen = measured(scenario(tasks, "5s", 2, warmup=warmup))
    assert list(seen) == [1, 2, 3, 4]
    for each in seen.values():
        assert each.task_misses == pytest.approx([0, 0.5, 0])
        assert each.task_utility == pytest.approx([0.5, 0.5, 1])
        assert each.node_misses == pytest.approx([0, 5 / 15])


def test_a_task_on_a_silent_node_is_not_seen_and_one_that_restarts_misses_all():
    crash = fault("crash", "n1", "1.5s", duration="1s")
    seen = measured(scenario([task()], "6s", faults={"script": [crash]}))
    assert np.isnan([seen[2].task_misses, seen[2].task_utility, seen[2].node_cpu]).all()
    assert (seen[5].task_misses, seen[5].task_utility) == ([1], [0])


def test_a_starved_task_shows_misses_although_none_of_its_jobs_ends():
    tasks = [task("a", wcet="100ms", priority=1), task("b", on_miss="continue")]
    seen = measured(scenario(tasks, "3s", [{"name": "n", "scheduler": "fp"}]))
    assert seen[2].task_misses.tolist() == [0, 1]


def test_a_users_detector_reads_them_too_under_a_bundled_manager():
    class Noting:
        def margins(self, repository, settings):
            seen.append(repository.measured.task_utility.item())
            return np.zeros((2, 1))

    seen = []
    run(scenario([task()], "3s"), manager="blind", detector=Noting)
    assert seen == [1, 1]


def test_it_reads_each_chains_latency_misses_and_utility():
    surge = fault("surge", "filter", "3s", size=4)
    seen = measured(pipeline(duration="6s", faults={"script": [surge]}))
    assert seen[2].chain_latency_ns == seen[2].chain_worst_ns == [27e6]
    assert (seen[2].chain_misses, seen[2].chain_utility) == ([0], [1])
    assert (seen[5].chain_misses, seen[5].chain_utility) == ([1], [0])


def test_a_plan_for_a_period_is_enacted_without_any_alarm():
    class Thrifty(Idle):
        def every_period(self, repository):
            is_time = repository.now_ns == 3 * 10**9
            return Plan((Action("lower_qos", 0, level=0),) if is_time else ())

    actions = run(scenario([task(levels=LEVELS)], "5s"), manager=Thrifty).actions
    assert actions[["time_s", "action", "level"]].to_numpy().tolist() == [[3, "lower_qos", 1]]
    assert actions["alarm"].isna().all()


@pytest.mark.parametrize(
    ("method", "words"),
    [
        (lambda self: Plan(), r"must take \(repository\)"),
        (lambda self, r: None, "returned None"),
        (True, "Mine lacks the method every_period"),
    ],
)
def test_a_wrong_method_for_every_period_is_named(method, words):
    with pytest.raises(InputError, match=words):
        run(scenario([task()], "3s"), manager=type("Mine", (Idle,), {"every_period": method}))


class Wrapper:
    def __init__(self, inner):
        self.plan, self.admit = inner.plan, inner.admit
        self.every_period = inner.every_period


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["alarms", "suspects"])
def test_a_wrapped_manager_that_changes_nothing_is_the_bundled_one(mode):
    built = load_scenario("classroom", {"manager.diagnose": mode, "duration": "120s"})
    model = train(generate(built, 2), "heuristic")
    inner = {"first-fit": FirstFit(), "exhaustive": Planner(exhaustive=True), "blind": Planner()}
    for bundled, manager in (*inner.items(), ("diagnosed", Planner())):
        given = model if bundled == "diagnosed" else None
        theirs, ours = (run(built, manager=m, model=given) for m in (bundled, Wrapper(manager)))
        assert len(ours.actions)
        pd.testing.assert_frame_equal(ours.actions, theirs.actions)


def test_a_wrapper_without_every_period_still_restores_levels_and_loses_little_more():
    built, wrapper = load_scenario("fault-global-surge"), Wrapper(Planner())
    del wrapper.every_period
    ours, bundled = (run(built, manager=manager) for manager in (wrapper, "blind"))
    assert set(ours.tasks["level"]) == {3}
    assert ours.totals["utility_lost_pct"] < 1.1 * bundled.totals["utility_lost_pct"]


def test_a_subclass_that_overrides_plan_alone_has_the_last_word_on_every_change_of_level():
    class NeverRaises(Planner):
        def plan(self, repository, alarm, first):
            plan = super().plan(repository, alarm, first)
            return plan._replace(
                actions=[each for each in plan.actions if each.kind != "raise_qos"]
            )

    built = load_scenario("fault-global-surge")
    assert run(built, manager="blind").actions.query("action == 'raise_qos'")["alarm"].isna().any()
    assert set(run(built, manager=NeverRaises).actions["action"]) == {"lower_qos"}


def test_a_subclass_changes_part_of_the_plan_and_its_candidates_are_still_explained():
    class NeverMoves(Planner):
        def plan(self, repository, alarm, first):
            plan = super().plan(repository, alarm, first)
            return plan._replace(actions=[a for a in plan.actions if a.kind != "migrate"])

    built = load_scenario("fault-cpu-hog")
    blind = run(built, manager="blind").actions
    simulation = Simulation(built, manager=NeverMoves, evidence=True)
    assert "migrate" not in set(simulation.finish().actions["action"])
    alarm = int(blind.query("action == 'migrate'")["alarm"].iloc[0])
    best = simulation.explain(alarm).candidates.query("not chosen").iloc[0]
    assert (best["action"].split()[0], best["gain"] > 0) == ("migrate", True)
