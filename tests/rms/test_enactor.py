"""What actions cost, and what must hold however they and the faults interleave."""

import math

import numpy as np
import pytest
from builders import LEVELS, Idle, between, enact, fault, scenario, task

from qosdx import InputError, Simulation, load_scenario, run
from qosdx.rms import Action, Plan

NODES = [{"name": "n1", "memory_mb": 100}, {"name": "n2", "memory_mb": 100, "speed": 2}]
MOVE = Action("migrate", 0, 0, 1)


def acted(action, script=(), **keys):
    tasks = [task(node="n1", memory_mb=40)]
    simulation = Simulation(scenario(tasks, "40s", NODES, faults={"script": script}, **keys))
    enact(simulation, "10s", action)
    return simulation.finish()


def test_a_migration_costs_its_jobs_holds_memory_once_and_then_runs_at_the_new_speed():
    result = acted(MOVE)
    assert result.totals["deadline_misses"] == 30
    assert set(result.nodes_over_time.groupby("time_s")["memory_pct"].sum()) == {40}
    assert between(result, "n1", 0, 10)["cpu_pct"] == 20
    assert between(result, "n2", 13, 40)["cpu_pct"] == 10


def test_a_restart_costs_its_jobs():
    assert acted(Action("restart", 0)).totals["deadline_misses"] == 100


def test_a_new_replica_loses_its_half_while_it_starts():
    result = acted(Action("replicate", 0, target=1))
    assert result.totals["utility_lost_pct"] == pytest.approx(100 * 1.5 / 40)
    assert result.tasks["nodes"][0] == "n1, n2"


def test_a_crash_of_the_source_costs_a_restart_but_loses_no_task():
    result = acted(MOVE, [fault("crash", "n1", "11s")])
    assert (result.tasks["nodes"][0], result.totals["deadline_misses"]) == ("n2", 130)


def test_a_crash_of_the_target_sends_the_task_back():
    result = acted(MOVE, [fault("crash", "n2", "11s")])
    assert (result.tasks["nodes"][0], result.totals["deadline_misses"]) == ("n1", 30)


def test_a_task_outlives_a_crash_of_both_ends():
    script = [fault("crash", node, "11s", duration="5s") for node in ("n1", "n2")]
    result = acted(MOVE, script)
    assert between(result, result.tasks["nodes"][0], 30, 40)["miss_pct"] == 0


def test_a_failed_migration_is_paid_for_and_changes_nothing():
    result = acted(MOVE, actions={"failure": 1.0})
    assert (result.tasks["nodes"][0], result.totals["deadline_misses"]) == ("n1", 30)


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (Action("restrat", 0), "Did you mean 'restart'"),
        (Action("lower_qos", 0), "needs a level"),
        (Action("migrate", 0, 0), "needs a target"),
        (Action("restart"), "needs a task"),
        (Action("sleep"), "needs a source"),
        (Action("restart", 1), "task must be an index from 0 to 0"),
        (Action("restart", "a"), "task must be an index"),
        (Action("migrate", 0, 0, 2), "target must be an index from 0 to 1"),
        (Action("migrate", 0, -2, 1), "source must be an index"),
        (Action("raise_qos", 0, level=1), "level must be an index from 0 to 0"),
        (Action("migrate", 0, 0, 1, level=0), "sets no level"),
        (Action("restart", 0, target=1), "has no target"),
        (Action("drop_replica", 0, source=0), "impossible .* its only replica"),
        (Action("migrate", 0, 1, 0), "no replica on n2"),
        (Action("replicate", 0, target=0), "a replica on n1 already"),
        (Action("admit", 0, target=1), "not waiting"),
        (("restart", 0), "takes a tuple of qosdx.rms.Action"),
    ],
)
def test_a_wrong_action_is_refused_with_its_reason(action, words):
    with pytest.raises(InputError, match=words):
        acted(action)


def test_a_move_onto_the_tasks_own_node_is_skipped_and_costs_nothing():
    with pytest.warns(match="moves 'a' to the node that it is on"):
        totals = acted(Action("migrate", 0, target=0)).totals
    assert (totals["actions"], totals["deadline_misses"]) == (0, 0)


def test_a_move_without_a_source_takes_the_first_replica():
    assert acted(Action("migrate", 0, target=1)).tasks["nodes"][0] == "n2"


@pytest.mark.slow
@pytest.mark.parametrize("manager", ["none", "first-fit", "exhaustive", "blind", "oracle"])
def test_a_run_ends_when_nothing_fits_anywhere(manager):
    tasks = [task(count=4, wcet="300ms"), task("b", wcet="200ms", arrive="3s", memory_mb=5000)]
    script = [fault("crash", node) for node in ("n1", "n2")]
    totals = run(scenario(tasks, "30s", 2, faults={"script": script}), manager=manager).totals
    assert totals["utility_lost_pct"] == 100


class Erratic:
    """Orders any possible action, sensible or not."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def plan(self, known, alarm, first):
        rng, task = self.rng, int(self.rng.integers(len(known.tasks)))
        hosts = known.hosts[task]
        options = [Action("lower_qos", task, level=int(rng.integers(4)))]
        options.append(Action("sleep", source=alarm.node))
        if hosts:
            source, free = int(rng.choice(hosts)), [n for n in range(4) if n not in hosts]
            options += [Action("restart", task), Action("migrate", task, source, free[0])]
            options += [Action("replicate", task, target=free[-1])] * (len(hosts) < 3)
            options += [Action("drop_replica", task, source)] * (len(hosts) > 1)
        return Plan((options[rng.integers(len(options))],))

    def admit(self, known, task):
        return Plan((Action("admit", task, target=int(self.rng.integers(4))),))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_nothing_is_lost_or_held_twice_under_random_faults_and_actions(seed):
    settings = {
        "duration": "80s",
        "cluster.nodes": 4,
        "taskset.tasks": 12,
        "faults.every": "2s",
        "faults.duration": ["1s", "15s"],
        "actions.failure": 0.2,
        "actions.restart": "4s",
        "manager.underload": 1.0,
        "manager.review": "1s",
        "monitors.dropout": 0.1,
        "taskset.on_miss": ["abort", "continue"][seed % 2],
        "monitors.delay": "1.5s",
        "manager.diagnosis_delay": "2.2s",
    }
    manager = Erratic(seed) if seed < 8 else ["wrong", "first-fit"][seed % 2]
    simulation = Simulation(load_scenario("reference", settings), seed=seed, manager=manager)
    cluster, known = simulation._run.cluster, simulation._run.service.repository
    for time_s in np.arange(0.35, 80, 0.7):
        simulation.run_until(time_s)
        hosted = [replica for node in [*cluster.nodes, cluster.lobby] for replica in node.replicas]
        owned = [replica for each in cluster.tasks for replica in each.replicas]
        assert sorted(map(id, hosted)) == sorted(map(id, owned))
        for each in cluster.tasks:
            hosts = [replica.node for replica in each.replicas]
            assert bool(hosts) != each.effect.away
            assert len(set(hosts)) == len(hosts) <= 3
            if each.index not in known.busy and hosts:  # a departure is not known at once
                assert list(known.hosts[each.index]) == [host for host in hosts if host >= 0]
        for node in cluster.nodes:
            held_mb = sum(replica.memory_mb for replica in node.replicas) * node.up
            assert node.memory_load == pytest.approx(held_mb / node.spec.memory_mb)
            assert not (node.asleep and node.replicas)
    result = simulation.finish()
    ends = result.tasks[["completed", "aborted", "cancelled", "pending_at_end"]].sum(axis=1)
    assert ends.tolist() == result.tasks["released"].tolist()
    assert result.totals["actions"] > 20
    assert result.nodes_over_time["cpu_pct"].between(0, 100).all()
    assert not any(isinstance(v, float) and math.isnan(v) for v in result.totals.values())


def test_a_change_of_level_is_on_record_as_what_it_does():
    simulation = Simulation(scenario([task(levels=LEVELS)], "5s"))
    enact(simulation, "1s", Action("raise_qos", 0, source=0, level=0))
    enact(simulation, "2s", Action("restart", 0, source=0, target=0))
    done = simulation.finish().actions[["action", "target"]]
    assert done.to_numpy().tolist() == [["lower_qos", ""], ["restart", ""]]


def test_a_dry_run_refuses_a_malformed_action_too():
    class Typo(Idle):
        def plan(self, repository, alarm, first):
            return Plan((Action("restrat", 0),))

    with pytest.raises(InputError, match="Did you mean 'restart'"):
        run(scenario([task()], "5s", settings={"manager.dry_run": True}), manager=Typo())
