"""Each bundled scenario shows what its comments claim."""

import pytest
from builders import between

from qosdx import check, load_scenario, run
from qosdx.scenarios.files.scenario import bundled_names
from qosdx.scenarios.wiring.layout import lay_out
from qosdx.sim.faults import FAULTS


@pytest.mark.parametrize("name", bundled_names())
def test_a_bundled_scenario_survives_being_written_out(name, tmp_path):
    scenario = load_scenario(name)
    (tmp_path / "again.toml").write_text(scenario.to_toml(defaults=True), encoding="utf-8")
    assert load_scenario(tmp_path / "again.toml").file.model_dump() == scenario.file.model_dump()
    assert scenario.file.description


def test_reference_has_its_stated_load_spread_evenly():
    for seed in range(5):
        nodes, _ = check(load_scenario("reference"), seed)
        assert nodes[["cpu_pct", "memory_pct"]].mean().tolist() == pytest.approx([70, 55])
        assert nodes["cpu_pct"].between(62, 78).all()
        tasks = lay_out(load_scenario("reference").file, seed).tasks
        assert all(50e6 <= task.levels[0].period_ns <= 500e6 for task in tasks)


def test_confusable_differs_from_reference_in_causes_and_action_costs_alone():
    changes = {"actions.restart": "40s", "actions.migration": "10s"}
    changes |= {"faults.causes": ["surge", "heavy_input", "runaway"], "description": ""}
    confusable = load_scenario("confusable", {"description": ""})
    assert load_scenario("reference", changes).file.model_dump() == confusable.file.model_dump()


@pytest.mark.parametrize("name", ["reference", "confusable"])
def test_a_plain_scenario_differs_in_its_monitors_its_faults_variety_and_its_manager_alone(name):
    rich, plain = (load_scenario(each).file.model_dump() for each in (name, f"{name}-plain"))
    assert {key for key in rich if rich[key] != plain[key]} == {
        "description",
        "faults",
        "monitors",
        "manager",
    }
    assert plain["monitors"] == rich["monitors"] | {"detail": "plain"}
    for key in "every_ns", "causes", "duration_ns":
        assert plain["faults"][key] == rich["faults"][key]


@pytest.mark.parametrize("cell", ["stateful", "lasting", "stateful-lasting"])
def test_the_four_cells_differ_only_in_their_replicas_and_in_how_long_runaways_last(cell):
    settings = {"actions.max_replicas": 1} if "stateful" in cell else {}
    settings |= {"faults.durations.runaway": "1h"} if "lasting" in cell else {}
    ours, made = load_scenario(f"confusable-{cell}"), load_scenario("confusable-plain", settings)
    tuned = {"restart_horizon_ns", "restart_chance", "sure"}
    apart = {"description": True, "manager": tuned}
    assert ours.file.model_dump(exclude=apart) == made.file.model_dump(exclude=apart)


CURES = {
    "surge": {"replicate", "lower_qos"},
    "global_surge": {"lower_qos"},
    "heavy_input": {"replicate", "lower_qos"},
    "runaway": {"restart"},
    "memory_leak": {"restart"},
    "cpu_hog": {"migrate"},
    "throttle": {"migrate"},
    "crash": {"evacuate", "lower_qos"},
    "lull": {"raise_qos"},
    "departure": {"rebalance", "raise_qos"},
    "congested_link": {"migrate"},
    "lossy_link": {"migrate"},
}


@pytest.mark.slow
@pytest.mark.parametrize("cause", FAULTS)
def test_a_faults_scenario_shows_its_cure(cause):
    scenario = load_scenario(f"fault-{cause.replace('_', '-')}")
    managed, unmanaged = run(scenario), run(scenario, manager="none")
    during = managed.actions[managed.actions["time_s"].between(20, 89)]
    assert CURES[cause] <= set(during["action"])
    assert ("restart" in set(during["action"])) == ("restart" in CURES[cause])
    assert managed.totals["utility_lost_pct"] < unmanaged.totals["utility_lost_pct"]


def test_the_leak_pages_unmanaged_and_never_when_managed():
    scenario = load_scenario("fault-memory-leak")
    unmanaged = run(scenario, manager="none")
    assert unmanaged.nodes_over_time.query("memory_pct > 100")["time_s"].min() == 20 + 42 + 1
    assert unmanaged.incidents["ended_by"][0] == "restart"
    assert run(scenario).nodes_over_time["memory_pct"].max() <= 100


def test_first_look_is_much_better_managed():
    lost = [
        run(load_scenario("first-look"), manager=m).totals["miss_pct"] for m in ("none", "blind")
    ]
    assert lost[1] < lost[0] / 3


@pytest.mark.slow
def test_video_on_demand_lowers_basic_streams_most_and_does_not_stall():
    scenario = load_scenario("video-on-demand")
    managed, unmanaged = run(scenario), run(scenario, manager="none")
    assert between(unmanaged, "n1", 280, 320)["miss_pct"] > 10
    assert managed.totals["miss_pct"] < unmanaged.totals["miss_pct"] / 10
    lost = managed.tasks.groupby(managed.tasks["task"].str[:5])["utility_lost_pct"].mean()
    assert lost["basic"] > 2 * lost["premi"]
    assert set(managed.tasks["level"]) == {3}


@pytest.mark.slow
def test_the_radar_fails_unless_its_manager_looks_ahead_or_knows_fixed_priorities():
    def failures(settings):
        return run(load_scenario("radar", settings)).totals["hard_failures"]

    fixed = {"manager.detector": "threshold", "manager.overload": 0.95}
    assert failures({"manager.policy": "none"}) > 0
    assert failures({"manager.policy": "first-fit"} | fixed) > 0
    assert failures({"manager.policy": "first-fit"}) == failures(fixed) == failures({}) == 0


def test_under_overload_edf_fails_every_task_and_rate_monotonic_only_the_slowest():
    def missed(settings=None):
        tasks = run(load_scenario("edf-vs-rm", settings)).tasks.set_index("task")
        return tasks["deadline_misses"] / tasks["released"]

    share = missed()
    assert share[["rm-fast", "rm-medium", "rm-slow"]].tolist() == [0, 0, 1]
    assert share[["edf-fast", "edf-medium", "edf-slow"]].min() >= 0.7
    assert missed({"tasks.*.on_miss": "abort"})["edf-slow"] == 0


@pytest.mark.slow
def test_air_defence_is_on_time_until_a_fault_strikes_and_then_gains_from_a_manager(compiled):
    scenario = load_scenario("air-defence", {"duration": "240s"})
    calm = run(scenario.with_settings({"faults.every": None}), manager="none")
    assert calm.totals["deadline_misses"] == 0
    assert calm.nodes["cpu_pct"].mean() == pytest.approx(70, abs=2)
    assert len(scenario.file.faults.causes) == 12
    lost = [run(scenario, seed=5, manager=m).totals["utility_lost_pct"] for m in ("none", "blind")]
    assert lost[1] < lost[0] / 2
