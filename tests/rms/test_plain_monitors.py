"""Under `plain` the manager knows what an operating system shows, and nothing else."""

import pytest
from builders import Idle, fault, repository_at, scenario, task, worked_example

from qosdx import load_scenario, run
from qosdx.scenarios.experiments.training import Training
from qosdx.scenarios.wiring import run as wiring
from qosdx.sim.monitors import Monitors


def mind(settings, manager="diagnosed"):
    """All that the manager saw, concluded and did, without the labels."""
    small = {"duration": "40s", "cluster.nodes": 3, "taskset.tasks": 12, "faults.every": None}
    built = load_scenario("reference-plain", small | settings)
    result = run(built, manager=manager, model=Training("heuristic"))
    features = result.snapshots.loc[:, :"cause"].drop(columns="cause")
    assert len(features) and len(result.actions)
    return features.to_csv(), result.alarms["reason"].tolist(), result.actions.to_csv()


def struck(cause):
    return {"faults.script": [fault(cause, "t1", size=4, ramp="0s", wobble=0)]}


@pytest.mark.slow
@pytest.mark.parametrize("diagnose", ["alarms", "suspects"])
@pytest.mark.parametrize(("detail", "alike"), [("plain", True), ("rate", False), ("rich", False)])
def test_faults_that_differ_only_in_a_richer_channel_leave_the_same_mind(detail, alike, diagnose):
    settings = {"monitors.detail": detail, "manager.diagnose": diagnose}
    assert (mind(settings | struck("surge")) == mind(settings | struck("heavy_input"))) == alike


@pytest.mark.slow
@pytest.mark.parametrize(("detail", "alike"), [("plain", True), ("rate", True), ("rich", False)])
def test_the_true_noise_and_dropout_never_reach_the_manager(detail, alike, monkeypatch):
    def same_monitors(cluster, settings, *more):
        return Monitors(cluster, settings.model_copy(update={"noise": 0.1, "dropout": 0}), *more)

    monkeypatch.setattr(wiring, "Monitors", same_monitors)
    settings = {"monitors.detail": detail} | struck("runaway")
    claimed = {"monitors.noise": 0.4, "monitors.dropout": 0.5}
    assert (mind(settings) == mind(settings | claimed)) == alike


@pytest.mark.slow
@pytest.mark.parametrize(
    ("detail", "shown"),
    [("plain", []), ("rate", ["input"]), ("rich", ["input", "job_cpu_pct", "item_cost"])],
)
def test_saved_readings_hold_what_the_detail_shows(detail, shown):
    built = worked_example([fault("surge", "a", size=3)], **{"monitors.detail": detail})
    readings = run(built, readings=True).readings
    own = readings.query("task == 'a'").set_index("time_s").dropna(axis=1, how="all")
    always = ["declared_mb", "replica_miss_pct", "task_miss_pct", "task_utility_pct"]
    assert list(own) == ["node", "task", "cpu_pct", "memory_mb", *shown, *always]
    assert own["cpu_pct"].tolist() == pytest.approx([20] * 10 + [60] * 4)
    node = readings.query("task == '' and node == 'n1'")
    assert node["cpu_pct"].tolist() == pytest.approx([40] * 10 + [80] * 4)


@pytest.mark.parametrize("noise", [0.03, 0.2])
def test_the_noise_is_measured(noise):
    settings = {"monitors.detail": "plain", "monitors.noise": noise}
    estimates = repository_at("200s", worked_example(duration="201s", **settings)).estimates
    assert estimates._tracks.noise["sigma"].mean() == pytest.approx(noise, rel=0.25)


@pytest.mark.parametrize(
    ("script", "load"),
    [
        (fault("surge", "a", size=3), 0.8),
        (fault("runaway", "a", size=2), 0.8),
        (fault("cpu_hog", "n1", size=0.3), 0.7),
        (fault("throttle", "n1", size=0.5), 0.8),
    ],
)
def test_the_load_is_known_whatever_its_cause(script, load):
    built = worked_example([script], duration="21s", **{"monitors.detail": "plain"})
    assert repository_at("20s", built).cpu[0] == pytest.approx(load, abs=0.02)


def test_misses_reveal_the_demand_that_a_full_node_hides():
    built = load_scenario("reference-plain", {"duration": "40s", "faults.every": None})
    settings = {"faults.script": [fault("global_surge", size=2, ramp="0s", wobble=0)]}
    alarms = run(built.with_settings(settings), manager=Idle()).alarms.query("time_s > 20")
    assert alarms["true_load_pct"].mean() > 130  # of which the meters show 100
    assert alarms["seen_cpu_pct"].mean() == pytest.approx(alarms["true_load_pct"].mean(), rel=0.2)


def test_two_tasks_that_became_busy_one_by_one_make_no_slow_node():
    tasks = [task("a", node="n1", wcet="10ms", count=2), task("b", node="n2", wcet="5ms", count=8)]
    script = [fault("surge", "a1", size=4), fault("surge", "a2", at="20s", size=4)]
    built = scenario(tasks, "31s", 2, faults={"script": script}, monitors={"detail": "plain"})
    repository = repository_at("30s", built)
    assert (repository.slowness(0), *repository.work[:2]) == pytest.approx((1, 4, 4), abs=0.05)
