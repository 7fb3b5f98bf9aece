"""The ledger of losses, against sums by hand and against the run's own total."""

import pytest
from builders import LEVELS, fault, scenario, task
from random_scenarios import anything, chained

from qosdx import Simulation, compare, load_scenario, run
from qosdx.scenarios.results.losses import split_by


def parts(result):
    return result.losses.groupby(["kind", "cause"])["lost_pct"].sum().to_dict()


def acting(built, *actions):
    """Run without a manager, and start each (time, kind, keywords) on the task a."""
    simulation = Simulation(built)
    for time, kind, keys in actions:
        simulation.run_until(time)
        simulation.act(kind, "a", **keys)
    return simulation.finish()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(18))
def test_the_kinds_add_up_to_the_total_and_so_do_the_causes(seed):
    built = chained(anything(seed), seed) if seed % 2 else anything(seed)
    result = run(built, seed=seed, manager=("blind", "none", "first-fit")[seed % 3])
    assert (result.losses["lost_pct"] > 0).all()
    for split in "kind", "cause":
        whole = sum(split_by(result.losses, split).values())
        assert whole == pytest.approx(result.totals["utility_lost_pct"], abs=1e-7)


def test_each_action_is_charged_its_own_downtime():
    """Of 100 s, a move takes 3 s, and a replica loses half of the input for 3 s, twice."""
    result = acting(
        scenario([task(levels=LEVELS, node="n1")], "100s", 2),
        (10, "migrate", {"target": "n2"}),
        (20, "replicate", {"target": "n1"}),
        (30, "drop_replica", {"source": "n1"}),
        (49.9, "lower_qos", {"level": 2}),
    )
    expected = {"migrate": 3, "replicate": 1.5, "drop_replica": 1.5, "levels": 10}
    assert split_by(result.losses, "kind") == pytest.approx(expected)
    assert set(result.losses["cause"]) == {"healthy"}


@pytest.mark.parametrize(("cause", "kind"), [("runaway", "restart"), ("surge", "useless_restart")])
def test_a_restart_is_useless_unless_it_ends_a_fault(cause, kind):
    built = scenario([task()], "100s", faults={"script": [fault(cause, "a", size=2)]})
    result = acting(built, (20, "restart", {}))
    assert parts(result) == pytest.approx({(kind, cause): 10})
    assert result.incidents[["actions", "utility_lost_pct"]].iloc[0].tolist() == [
        "restart a",
        pytest.approx(10),
    ]


def test_a_crash_costs_its_time_and_the_recovery_after_it():
    script = [fault("crash", "n1", duration="20s")]
    result = run(scenario([task()], "100s", faults={"script": script}))
    assert parts(result) == pytest.approx({("node_down", "crash"): 20, ("recovery", "crash"): 10})


def test_misses_are_blamed_on_the_largest_fault_of_their_own_node():
    tasks = [task(name, node=node) for name, node in (("a", "n1"), ("b", "n2"))]
    script = [
        fault("heavy_input", "a", size=1.1),
        fault("surge", "a", size=6, duration="20s"),
        fault("cpu_hog", "n2", size=0.9, at="50s", duration="10s"),
        fault("lull", size=0.99),
    ]
    result = run(scenario(tasks, "100s", 2, faults={"script": script}))
    assert parts(result) == pytest.approx({("misses", "surge"): 10, ("misses", "cpu_hog"): 5})


def test_a_chain_loses_whole_instances_to_a_stage_that_is_down_or_a_link_that_loses_them():
    built = load_scenario("fault-lossy-link")
    assert list(parts(run(built, manager="none"))) == [("misses", "lossy_link")]
    assert ("migrate", "lossy_link") in parts(run(built, manager="blind"))


def test_an_incident_lists_the_actions_that_undo_its_countermeasures_too():
    result = run(load_scenario("first-look"), manager="blind")
    listed = result.incidents["actions"][0].split("; ")
    assert len(listed) == len(result.actions) > 1
    assert (result.actions["incident"] == 0).all()
    assert result.actions["time_s"].max() > result.incidents["end_s"][0]


@pytest.mark.slow
def test_a_comparison_has_each_managers_mean_parts_and_zero_for_those_that_it_lacks():
    found = compare(load_scenario("first-look"), ["none", "blind"], seeds=2)
    lost = found.means.set_index("manager")["utility_lost_pct"].to_dict()
    for split in "kind", "cause":
        assert found.losses.loc[split].sum().to_dict() == pytest.approx(lost)
    assert found.losses.loc[("kind", "levels"), "none"] == 0
