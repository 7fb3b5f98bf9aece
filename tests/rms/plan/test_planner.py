"""The manager's decisions."""

import numpy as np
import pytest
from builders import LEVELS, TROUBLES, between, fault, repository_at, scenario, task

from benchmarks.manager import allocator
from qosdx import Simulation, load_scenario, run


@pytest.mark.slow
@pytest.mark.parametrize(("nodes", "tasks", "exact"), [(4, 12, True), (8, 40, False)])
def test_the_allocator_reaches_92_percent_of_scipys_bound(nodes, tasks, exact):
    """The bound fills each node to 100%, and the planner stays about 3 points below that."""
    problems = [allocator.instance(nodes, tasks, seed) for seed in range(3)]
    shares = [allocator.planned(each) / allocator.bound(each, exact) for each in problems]
    assert np.mean(shares) >= 0.92
    assert max(shares) <= 1 + 1e-6


def test_the_task_that_matters_least_is_lowered():
    tasks = [task(f"w{weight}", levels=LEVELS, weight=weight) for weight in (5, 1, 4, 3)]
    tasks.append(task("fixed", wcet="7ms"))  # This makes 103%.
    assert run(scenario(tasks, "20s", policy="blind")).tasks[:4]["level"].tolist() == [3, 2, 3, 3]


def test_the_planner_goes_by_measured_use():
    """Declared at 120%, the tasks really use half of that."""
    tasks = [task(count=5, levels=LEVELS, level=1, cost={"mean": 0.5})]
    assert set(run(scenario(tasks, "20s", policy="blind")).tasks["level"]) == {3}


@pytest.mark.parametrize(("migration", "moved"), [("1s", True), ("10min", False)])
def test_an_action_is_taken_only_if_it_earns_back_its_cost(migration, moved):
    tasks = [task(count=5, levels=LEVELS, node="n1")]
    result = run(scenario(tasks, "30s", 2, "blind", actions={"migration": migration}))
    assert result.tasks["nodes"].str.contains("n2").any() == moved


@pytest.mark.slow
@pytest.mark.parametrize("manager", ["first-fit", "exhaustive", "blind", "oracle", "wrong"])
def test_levels_are_restored_after_a_fault_and_then_all_is_quiet(manager):
    result = run(load_scenario("fault-surge", {"duration": "400s"}), manager=manager)
    assert (result.actions["action"] == "lower_qos").any()
    assert set(result.tasks["level"]) == {3}
    assert result.actions["time_s"].max() < 250


@pytest.mark.slow
@pytest.mark.parametrize(
    ("later", "drops"), [([], 0), ([fault("cpu_hog", "n2", "60s", size=0.48)], 1)]
)
def test_a_replica_is_dropped_only_when_its_room_is_needed(later, drops):
    tasks = [task("a", wcet="30ms", node="n1"), task("b", wcet="30ms", node="n1", pinned=True)]
    tasks.append(task("c", wcet="50ms", node="n2", pinned=True, weight=3))
    script = [fault("surge", "a", size=2.8, duration="30s"), *later]
    actions = run(scenario(tasks, "120s", 2, "blind", faults={"script": script})).actions
    assert actions["action"].tolist() == ["replicate"] + ["drop_replica"] * drops
    assert (actions["time_s"][1:] > 60).all()


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_steady_overload_does_not_make_the_manager_oscillate(noise):
    tasks = [task(count=14, levels=LEVELS)]
    result = run(scenario(tasks, "300s", 3, "blind", monitors={"noise": noise}))
    late = result.actions[result.actions["time_s"] > 30]
    assert (~late["action"].isin(["lower_qos", "raise_qos"])).sum() <= 2
    assert len(late) <= (0 if noise == 0 else 3 * 270 / 10)  # a step a node in ten seconds


def test_a_task_waits_until_there_is_room_for_it():
    tasks = [task("a", wcet="70ms", leave="20s"), task("b", wcet="70ms", arrive="10s")]
    result = run(scenario(tasks, "30s", policy="blind"))
    assert result.actions[["action", "task"]].to_numpy().tolist() == [["admit", "b"]]
    assert result.tasks["deadline_misses"].tolist() == [0, pytest.approx(105, abs=5)]


def test_an_arriving_task_goes_where_there_is_room():
    tasks = [task("a", wcet="70ms", node="n1"), task("b", wcet="70ms", node="n1", arrive="5s")]
    result = run(scenario(tasks, "10s", 2, "blind"))
    assert (result.tasks["nodes"][1], result.totals["deadline_misses"]) == ("n2", 0)


def test_a_hard_task_is_not_the_one_that_is_moved():
    tasks = [task("h", wcet="50ms", node="n1", hard=True), task("s", node="n1", weight=5)]
    tasks[0]["cost"] = {"mean": 1.0}
    script = [fault("cpu_hog", "n1", size=0.28)]  # 98%: an alarm, but no miss yet
    result = run(
        scenario(tasks, "60s", 2, "blind", {"manager.horizon": "10min"}, faults={"script": script})
    )
    assert set(result.actions["task"]) == {"s"}
    assert result.totals["hard_failures"] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "trouble", [{"actions.failure": 0.4}, {"monitors.dropout": 0.3}, {"monitors.delay": "4s"}]
)
def test_the_manager_survives_failed_actions_and_poor_readings(trouble):
    built = load_scenario("reference", {"duration": "150s", "faults.every": "25s", **trouble})
    managed, unmanaged = (run(built, seed=5, manager=name) for name in ("blind", "none"))
    assert managed.totals["utility_lost_pct"] < 0.7 * unmanaged.totals["utility_lost_pct"]
    assert set(managed.alarms.query("kind == 'heartbeat'")["cause"]) <= {"crash"}


def test_the_manager_learns_that_rate_monotonic_misses_below_the_threshold():
    levels = [{"wcet": "15ms", "utility": 0.8}, {"wcet": "28ms", "utility": 1}]
    tasks = [task("a", "50ms", "25ms"), task("b", "70ms", levels=levels)]  # 90%, and b misses
    built = scenario(tasks, "60s", [{"name": "n", "scheduler": "rm"}])
    assert run(built).totals["miss_pct"] > 5
    assert run(built, manager="blind").totals["miss_pct"] < 1.5


def test_a_scenario_can_change_which_countermeasures_fit_a_cause():
    def first_actions(settings):
        actions = run(load_scenario("fault-cpu-hog", {"manager.narrow": True, **settings})).actions
        return set(actions[actions["time_s"] < 23]["action"])

    assert "migrate" in first_actions({})
    assert "migrate" not in first_actions({"manager.countermeasures.cpu_hog": ["lower_qos"]})


def test_a_wrong_diagnosis_only_delays_the_cure():
    result = run(load_scenario("fault-runaway"), manager="wrong")
    assert result.totals["diagnosis_accuracy"] == 0
    assert result.incidents["ended_by"][0] == "restart"


@pytest.mark.slow
def test_a_slow_diagnosis_costs_its_time_in_deadlines():
    def recovery_s(delay):
        result = run(load_scenario("fault-global-surge", {"manager.diagnosis_delay": delay}))
        return result.incidents["time_to_recover_s"][0]

    assert recovery_s("5s") - recovery_s("2ms") == pytest.approx(5, abs=1)


def test_an_incident_is_on_record_from_fault_to_recovery():
    incident = run(load_scenario("fault-runaway")).incidents.iloc[0]
    assert (incident["start_s"], incident["time_to_detect_s"]) == (20, 1)
    assert (incident["diagnosis"], incident["actions"]) == ("runaway", "restart t1")
    assert incident["time_to_recover_s"] == pytest.approx(11.5, abs=0.5)  # 1 s, and 10 s down
    assert incident["candidates"] > 0


def test_a_crash_has_not_been_recovered_from_until_its_tasks_run_again():
    """Two heartbeats, and 10 s to start anew."""
    recovery_s = run(load_scenario("fault-crash")).incidents["time_to_recover_s"][0]
    assert recovery_s == pytest.approx(12.5, abs=0.5)


def test_idle_nodes_sleep_when_energy_is_worth_it_and_wake_when_load_returns():
    script = [fault("global_surge", at="150s", size=4)]
    built = scenario([task(count=4, wcet="15ms")], "250s", 4, "blind", faults={"script": script})
    assert run(built).totals["actions"] == 0
    result = run(built.with_settings({"manager.watt_value": 0.003}))
    power_w = result.nodes_over_time.groupby("time_s")["power_w"].sum()
    assert power_w[149] == pytest.approx(160 + 3 * 5)
    assert sum(between(result, f"n{n}", 220, 250)["miss_pct"] for n in range(1, 5)) == 0


def test_a_users_own_detector_sets_the_margins():
    class Wary:
        def margins(self, repository, settings):
            return np.full((2, len(repository.nodes)), 0.5)

    built = scenario([task(count=3, levels=LEVELS)], "10s", policy="blind")
    result = Simulation(built, detector=Wary).finish()
    assert result.alarms["kind"][0] == "forecast"
    assert between(result, "n1", 5, 10)["cpu_pct"] == pytest.approx(50, abs=2)  # It was 72.


ACTING = ["first-fit", "exhaustive", "blind", "oracle", "wrong"]


@pytest.mark.parametrize("manager", ACTING)
@pytest.mark.parametrize(
    "name", ["totals-load-model-with-arriving-task", "sporadic-pair-degrades-neighbour"]
)
def test_nothing_is_lost_where_everything_fits(name, manager):
    totals = run(load_scenario(TROUBLES / f"{name}.toml"), manager=manager).totals
    assert totals["utility_lost_pct"] == pytest.approx(0, abs=1e-9)


def test_a_sporadic_tasks_load_is_that_of_its_busiest_ten_seconds():
    def load(releases_s):
        releases = [f"{time_s}s" for time_s in releases_s]
        tasks = [{"name": "s", "releases": releases, "wcet": "50ms", "deadline": "1s"}]
        return repository_at("1.5s", scenario(tasks, "60s")).cpu[0]

    assert load([20, 20.06, 29, 50]) == pytest.approx(3 * 0.05 / 10)
    assert load(np.arange(200, 320) / 10) == pytest.approx(0.5)
    assert load([0, 30]) == pytest.approx(0.05 / 30)


@pytest.mark.slow
@pytest.mark.parametrize("manager", ACTING)
@pytest.mark.parametrize(
    "hopeless",
    [
        {},
        {"tasks.kd.period": "3500ms", "tasks.kd.deadline": "3s"},
        {"tasks.kd.period": "200ms", "tasks.kd.levels": [{"wcet": "2ms", "deadline": "1ms"}]},
    ],
    ids=["over a node", "over its deadline", "small, and over its deadline"],
)
def test_no_level_falls_for_a_task_that_cannot_be_saved(manager, hopeless):
    settings = {"duration": "120s", **hopeless}
    settings["taskset.cpu_load"] = 0.7 if "tasks.kd.levels" in hopeless else 0.2
    built = load_scenario(TROUBLES / "hopeless-task-lowers-all-others.toml", settings)
    result = run(built, manager=manager)
    assert (result.totals["alarms"] > 10, result.totals["actions"]) == (True, 0)


@pytest.mark.parametrize(
    ("own", "shared", "replicas"), [(None, 3, 2), (None, 1, 1), (1, 3, 1), (2, 1, 2)]
)
def test_a_tasks_own_limit_of_replicas_overrides_the_shared_one(own, shared, replicas):
    settings = {"tasks.a.max_replicas": own, "actions.max_replicas": shared}
    script = [fault("surge", "a", size=7)]
    built = scenario([task("a")], "60s", 4, "blind", settings, faults={"script": script})
    assert len(run(built).tasks["nodes"][0].split(",")) == replicas
