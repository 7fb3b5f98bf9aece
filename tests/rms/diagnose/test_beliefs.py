"""By suspects, the probabilities weigh the planner's actions; and what a change of level costs."""

import pytest
from builders import LEVELS, Told, fault, scenario, task

from qosdx import Simulation, load_scenario, run


def actions(cause, manager, model=None, **settings):
    """One node, so that a restart and lower levels are all that there is."""
    tasks = [task("a", levels=LEVELS), task("b", levels=LEVELS), task("c", wcet="1ms", count=4)]
    settings = {"manager.diagnose": "suspects", "monitors.detail": "plain"} | settings
    script = [fault(cause, "a", size=4 if cause == "surge" else 3)]
    built = scenario(tasks, "150s", settings=settings, faults={"script": script})
    return run(built, manager=manager, model=model).actions


def restarts(*arguments, **settings):
    return int((actions(*arguments, **settings)["action"] == "restart").sum())


def test_the_true_cause_restarts_a_runaway_and_never_a_surge():
    assert (restarts("runaway", "oracle"), restarts("surge", "oracle")) == (1, 0)


@pytest.mark.slow
def test_the_dearer_a_restart_the_likelier_its_cause_must_be():
    def least_chance(restart):
        costs = {"actions.restart": restart}
        tried = (0.05, 0.2, 0.4, 0.7, 1.0)
        return next(p for p in tried if restarts("runaway", "diagnosed", Told(p), **costs))

    assert least_chance("10s") < least_chance("100s") < least_chance("300s")


@pytest.mark.slow
def test_the_weights_follow_the_table_of_countermeasures_and_not_the_names():
    swapped = {"manager.countermeasures": {"surge": ["restart"], "runaway": ["lower_qos"]}}
    assert restarts("runaway", "diagnosed", Told(0.0), **swapped) == 1
    assert restarts("runaway", "diagnosed", Told(1.0), **swapped) == 0


@pytest.mark.slow
def test_blind_tries_a_restart_once_and_remembers_that_it_failed():
    settings = {"actions.restart": "1s", "manager.review": "2s"}
    assert restarts("surge", "blind", **settings) == 1
    assert restarts("surge", "blind", **settings, **{"manager.restart_chance": 0}) == 0


@pytest.mark.slow
def test_each_suspect_costs_the_diagnosers_delay_and_blind_pays_none():
    def first_action_s(manager, delay):
        found = actions("surge", manager, **{"manager.diagnosis_delay": delay})
        return found["time_s"].min()

    # The task, its node and the cluster:
    assert first_action_s("oracle", "2s") - first_action_s("oracle", "0s") == 3 * 2
    assert first_action_s("blind", "2s") == first_action_s("blind", "0s")


@pytest.mark.slow
@pytest.mark.parametrize("setting", [{"manager.raise_margin": 0.06}, {"actions.qos_pause": "5s"}])
def test_a_margin_or_a_cost_makes_levels_change_less_often(setting):
    busy = {"duration": "150s", "cluster.nodes": 2, "taskset.tasks": 10, "workload.scale": 1.4}
    built = load_scenario("reference", busy | {"faults.every": None})

    def changes(built):
        return run(built).actions["action"].str.endswith("_qos").sum()

    assert changes(built.with_settings(setting)) < 0.7 * changes(built)


def test_a_change_of_level_takes_the_task_down_for_its_pause():
    def misses(pause):
        built = scenario([task(levels=LEVELS)], "10s", settings={"actions.qos_pause": pause})
        simulation = Simulation(built)
        simulation.run_until("2.05s")
        simulation.act("lower_qos", "a", level=1)
        return simulation.finish().totals["deadline_misses"]

    assert (misses("0s"), misses("2s")) == (0, 20)


def test_a_whole_alarm_is_diagnosed_as_its_node_and_goes_into_the_same_table():
    result = run(load_scenario("fault-surge"), manager="oracle")
    alarms, diagnoses = result.alarms, result.diagnoses
    assert "surge" in set(diagnoses["diagnosis"])
    assert set(diagnoses["kind"]) == {"node"}
    shown = alarms[["alarm", "node", "cause", "diagnosis"]].to_numpy().tolist()
    assert diagnoses[["alarm", "target", "cause", "diagnosis"]].to_numpy().tolist() == shown
