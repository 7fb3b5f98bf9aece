"""Each fault's signature, as monitors show it, and what does and does not cure it."""

import pytest
from builders import LEVELS, Idle, between, enact, fault, scenario, task

from qosdx import InputError, Simulation, run
from qosdx.rms import Action
from qosdx.sim import Effect, Fault


def struck(cause, target, size=None, others=1, **keys):
    """a, b and c take 24% of n1 each; n2 has room; the fault begins at 10 s."""
    tasks = [task(name, levels=LEVELS, node="n1", memory_mb=200) for name in "abc"]
    tasks += [task(f"x{number}", levels=LEVELS, node="n2") for number in range(others)]
    script = [fault(cause, target, **({"size": size} if size else {}), **keys)]
    nodes = [{"name": "n", "count": 2, "memory_mb": 1000}]
    settings = {"manager.underload": 1.0, "manager.review": "1s"}  # an alarm at each reading
    return scenario(tasks, "60s", nodes, faults={"script": script}, settings=settings)


QUIET = {
    "node_silent": 0,
    "node_slowness": 1,
    "node_foreign_cpu_pct": 0,
    "node_departed_cpu_pct": 0,
    "suspect_input": 1,
    "suspect_item_cost": 1,
    "suspect_spin_cpu_pct": 0,
    "suspect_extra_memory_pct": 0,
    "cluster_input": 1,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cause", "target", "size", "signature"),
    [
        ("surge", "a", 4, {"suspect_input": 4, "node_cpu_pct": 144}),
        ("global_surge", None, 1.5, {"cluster_input": 1.5, "node_cpu_pct": 108}),
        ("heavy_input", "a", 4, {"suspect_item_cost": 4, "node_cpu_pct": 144}),
        ("runaway", "a", 2, {"suspect_spin_cpu_pct": 48, "node_cpu_pct": 120}),
        ("memory_leak", "a", 0.01, {"suspect_extra_memory_pct": 29, "node_memory_pct": 89}),
        ("cpu_hog", "n1", 0.5, {"node_foreign_cpu_pct": 50, "node_cpu_pct": 122}),
        ("throttle", "n1", 0.5, {"node_slowness": 2, "node_cpu_pct": 144}),
        ("crash", "n1", None, {"node_silent": 1}),
        ("lull", None, 0.5, {"cluster_input": 0.5, "node_cpu_pct": 36}),
        ("departure", "n1", None, {"node_departed_cpu_pct": 48, "node_cpu_pct": 24}),
    ],
)
def test_a_fault_shows_its_own_signature_and_no_other(cause, target, size, signature):
    simulation = Simulation(struck(cause, target, size), manager=Idle())
    snapshots = simulation.finish().snapshots.query("meta_node == 'n1'")
    before, during = (snapshots[snapshots["meta_time_s"] <= t].iloc[-1] for t in (10, 40))
    expected = QUIET | signature
    assert (before["cause"], before[list(QUIET)].to_dict()) == ("healthy", pytest.approx(QUIET))
    assert during["cause"] == cause
    assert during[list(expected)].to_dict() == pytest.approx(expected, rel=0.02, abs=0.01)


RESTART = [Action("restart", 0)]
LOWER = [Action("lower_qos", 0, level=0)]
LOWER_ALL = [Action("lower_qos", index, level=0) for index in range(3)]
MIGRATE = [Action("migrate", 0, 0, 1)]
REPLICATE = [Action("replicate", 0, target=1)]
MIGRATE_TWO = [*MIGRATE, Action("migrate", 1, 0, 1)]
EVACUATE = [Action("evacuate", index, 0, 1) for index in range(3)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cause", "target", "size", "others", "cures", "useless"),
    [
        ("surge", "a", 3.5, 1, [REPLICATE, LOWER], [RESTART]),
        ("heavy_input", "a", 3.5, 1, [REPLICATE, LOWER], [RESTART]),
        ("global_surge", None, 1.5, 2, [LOWER_ALL], [MIGRATE, RESTART]),
        ("runaway", "a", 3, 1, [RESTART], [MIGRATE, LOWER]),
        ("memory_leak", "a", 0.03, 3, [RESTART], [MIGRATE, LOWER]),
        ("cpu_hog", "n1", 0.6, 1, [MIGRATE_TWO], [RESTART]),
        ("throttle", "n1", 0.4, 1, [MIGRATE_TWO], [RESTART]),
        ("crash", "n1", None, 1, [EVACUATE], [RESTART, LOWER_ALL]),
    ],
)
def test_only_the_right_countermeasures_end_the_misses(cause, target, size, others, cures, useless):
    def missed_pct(actions):
        simulation = Simulation(struck(cause, target, size, others))
        for action in actions:
            enact(simulation, "12s", action)
        result = simulation.finish()
        return sum(between(result, node, 25, 60)["miss_pct"] for node in ("n1", "n2"))

    assert [missed_pct(actions) for actions in cures] == [0] * len(cures)
    assert min(missed_pct(actions) for actions in [[], *useless]) > 1


def test_a_lull_makes_room_for_higher_levels_and_a_departure_for_other_tasks():
    def missed_pct(cause, target, size, action):
        tasks = [task(name, levels=LEVELS, node="n1") for name in "abcd"]
        tasks += [task("e", levels=[{"wcet": "4ms"}, {"wcet": "90ms"}], level=1, node="n1")]
        tasks += [task(name, wcet="45ms", node="n2") for name in "xy"]
        script = [fault(cause, target, size=size)] if cause else []
        simulation = Simulation(scenario(tasks, "30s", 2, faults={"script": script}))
        enact(simulation, "12s", action)
        return between(simulation.finish(), "n1", 20, 30)["miss_pct"]

    for cause, target, action in (
        ("lull", None, Action("raise_qos", 4, level=1)),
        ("departure", "n1", Action("rebalance", 5, 1, 0)),
    ):
        assert missed_pct(cause, target, 0.5, action) == 0
        assert missed_pct(None, None, None, action) > 1


def test_a_leaking_task_is_killed_when_its_node_reaches_130_percent():
    result = run(struck("memory_leak", "a", 0.03))  # from 60%, that takes 24 s
    assert tuple(result.incidents.iloc[0][["end_s", "ended_by"]]) == (34, "restart")
    assert between(result, "n1", 45, 60)[["memory_pct", "miss_pct"]].tolist() == [60, 0]


def test_departed_tasks_count_for_nothing_and_return():
    result = run(struck("departure", "n1", duration="20s"))
    assert result.tasks["released"].tolist() == [600, 400, 400, 600]
    assert result.totals["utility_lost_pct"] == 0
    assert set(result.tasks["nodes"][:3]) == {"n1"}


def test_a_recovered_node_has_its_full_capacity_after_overlapping_faults():
    script = [
        fault("throttle", "n1", "1s", duration="7s", size=0.41),
        fault("cpu_hog", "n1", "2s", duration="4s", size=0.37),
        fault("crash", "n1", "3s", duration="2s"),
        fault("crash", "n1", "4s", duration="3s"),
    ]
    result = run(scenario([task(wcet="100ms")], "30s", faults={"script": script}))
    assert between(result, "n1", 3, 17)["miss_pct"] == 100  # down, and then restarting
    assert between(result, "n1", 17, 30)[["cpu_pct", "miss_pct"]].tolist() == [100, 0]


class Brownout(Fault):
    cause, strikes, refresh_ns = "brownout", "node", 10**9

    def effects(self, cluster, target, size, age_ns):
        return {cluster.node_named[target]: Effect(speed=1 / (1 + size * age_ns / 1e9))}


def test_a_users_own_fault_acts_and_labels_alarms():
    simulation = Simulation(scenario([task()], "20s"), manager=Idle())
    simulation.run_until("5s")
    with pytest.raises(InputError, match="Did you mean 'n1'"):
        simulation.inject(Brownout(), "n11")
    simulation.inject(Brownout(), "n1", size=1, duration="10s")
    result = simulation.finish()
    loads = [between(result, "n1", t, t + 1)["cpu_pct"] for t in (5, 6, 7, 15)]
    assert loads == [20, 40, 60, 20]
    assert "brownout" in set(result.alarms["cause"])
