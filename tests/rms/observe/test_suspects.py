"""Diagnosis by suspects: who is one, what its row says, and how it is labelled."""

import pytest
from builders import LEVELS, Idle, fault, scenario, task, worked_example

from qosdx import InputError, Simulation, generate, load_scenario, run
from qosdx.diagnosis import train
from qosdx.scenarios.experiments.training import Training

SUSPECTS = {"manager.diagnose": "suspects", "monitors.detail": "plain"}


def last_rows(script, **settings):
    """Of n1's last alarm, by target."""
    result = run(worked_example(script, duration="90s", **SUSPECTS, **settings), manager=Idle())
    rows = result.snapshots.query("meta_node == 'n1'")
    return rows[rows["meta_time_s"] == rows["meta_time_s"].max()].set_index("meta_target")


def test_several_faults_at_once_each_label_their_own_target():
    script = [fault("runaway", "b", size=1), fault("surge", "a", size=2.5)]
    rows = last_rows([*script, fault("cpu_hog", "n1", size=0.1)])
    assert rows["cause"].to_dict() == {
        "a": "surge",
        "b": "runaway",
        "n1": "cpu_hog",
        "cluster": "healthy",
    }
    assert rows.loc[["a", "b"], "task_cpu_ratio"].tolist() == pytest.approx([2.5, 2], abs=0.02)
    assert rows.loc["n1", "node_foreign_cpu_pct"] == pytest.approx(10, abs=0.2)
    assert set(rows["meta_alarm_incident"]) == {rows.loc["a", "meta_incident"]}


def test_a_task_is_a_suspect_by_its_readings_and_not_by_its_fault():
    assert list(last_rows([fault("surge", "a", size=1.3)]).index) == ["n1", "cluster"]


@pytest.mark.slow
def test_raw_history_is_the_last_readings_the_latest_first():
    built = load_scenario("confusable-plain", {"cluster.nodes": 2, "taskset.tasks": 8})
    table = generate(built, 4, history=3)
    nodes = table[table["meta_target"] == table["meta_node"]]
    by_time = nodes.set_index(["episode", "meta_node", "meta_time_s"])
    pairs = [
        (row["raw2_node_cpu_pct"], by_time.loc[(*place, time_s - 1), "raw1_node_cpu_pct"])
        for (*place, time_s), row in by_time.iterrows()
        if (*place, time_s - 1) in by_time.index
    ]
    assert len(pairs) > 3
    assert all(now == then for now, then in pairs)

    model = train(table.filter(regex="^raw|^cause$|^episode$"), "tree")
    result = run(built.with_settings({"duration": "200s"}), manager="diagnosed", model=model)
    assert result.diagnoses["reason"].str.contains("raw").all()
    again = model.diagnose(result.snapshots.query("meta_alarm != 'follow_up'"))["reason"]
    assert sorted(again) == sorted(result.diagnoses["reason"])


def test_a_model_for_other_monitors_is_refused_with_the_remedy():
    model = train(generate(load_scenario("first-look"), 2), "heuristic")
    with pytest.raises(InputError, match=r"monitors.detail=plain and manager.diagnose=suspects"):
        run(load_scenario("confusable-plain"), manager="diagnosed", model=model)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cause", "size", "elasticity", "diagnosis"),
    [("surge", 3, 1.0, {"surge", "heavy_input"}), ("runaway", 2, 0.25, {"runaway"})],
)
def test_work_follows_a_change_of_level_and_a_spinning_thread_does_not(
    cause, size, elasticity, diagnosis
):
    settings = {"manager.dry_run": True, "manager.review": "1s", "manager.underload": 1}
    tasks = [task("a", levels=LEVELS), task("other", wcet="1ms", count=5)]
    built = scenario(tasks, "30s", 2, settings=SUSPECTS | settings)
    model = run(built, manager="diagnosed", model=Training("heuristic")).origin.model
    simulation = Simulation(built, manager="diagnosed", model=model)
    simulation.inject(cause, "a", size=size)
    simulation.run_until("10s")
    simulation.act("lower_qos", "a", level=1)
    result = simulation.finish()
    row = result.snapshots.query("meta_target == 'a'").iloc[-1]
    # A runaway's CPU goes from 24 + 48 to 10 + 48 as the declared goes from 24 to 10.
    # The reading after the step still holds one job of the old level.
    assert row["task_step_elasticity"] == pytest.approx(elasticity, abs=0.16)
    last = result.diagnoses.query("target == 'a'").iloc[-1]
    assert (last["rank"], last["diagnosis"] in diagnosis) == (1, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "target"),
    [
        (fault("cpu_hog", "n1", size=0.3), "n1"),
        (fault("throttle", "n1", size=0.5), "n1"),
        (fault("crash", "n1"), "n1"),
        (fault("memory_leak", "a", size=0.02), "a"),
        (fault("global_surge", size=1.5), "cluster"),
        (fault("lull", size=0.5), "cluster"),
    ],
)
def test_the_heuristic_names_a_clear_fault_and_its_target(script, target):
    built = worked_example([script], duration="20s", **SUSPECTS, **{"manager.dry_run": True})
    result = run(built, manager="diagnosed", model=Training("heuristic"))
    alarm = result.alarms.query("node == 'n1'").iloc[-1]
    assert (alarm["diagnosis"], alarm["suspect"]) == (script["cause"], target)


def test_each_incident_gets_the_diagnosis_of_its_own_target():
    script = [fault("surge", "a", size=3), fault("runaway", "b", size=1.5)]
    built = worked_example(script, **SUSPECTS, **{"manager.dry_run": True})
    assert run(built, manager="oracle").incidents["diagnosis"].tolist() == ["surge", "runaway"]
