"""Chains under a manager: what it sees, whom it blames, and what it does."""

import copy
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from builders import Idle, fault, repository_at, task
from chain_builders import pipeline

from qosdx import Simulation, generate, run
from qosdx.diagnosis import load_model, train
from qosdx.rms import Action, Alarm, Plan
from qosdx.rms.model.draft import Draft
from qosdx.rms.observe.chain_alarms import ChainAlarm
from qosdx.scenarios.experiments.bound import least_loss_pct
from qosdx.scenarios.experiments.training import Training

FILTER_LEVELS = {
    "tasks.filter.wcet": None,
    "tasks.filter.levels": [{"wcet": "4ms", "utility": 0.6}, {"wcet": "10ms", "utility": 1.0}],
}
PLANNERS = ["blind", "exhaustive", "oracle", "diagnosed"]


def struck(*script, settings=None, duration="40s", **keys):
    keys = {"nodes": 4, "faults": {"script": list(script)}} | keys
    return pipeline(settings, duration, **keys)


def managed(built, manager):
    return run(built, manager=manager, model=Training("heuristic"))


def on_time_at_the_end(result):
    return (result.chains_over_time["miss_pct"].tail(10) == 0).all()


def test_monitors_report_the_latency_by_stage_and_hop_with_their_noise():
    seen = repository_at("3.5s", pipeline()).readings.chains
    assert (seen.ended[0], seen.missed[0], seen.latency_ns[0]) == (10, 0, 27e6)
    assert (seen.stage_ns / 1e6).tolist() == [2, 10, 3]
    assert (seen.hop_ns[1:] / 1e6).tolist() == [6, 6]
    assert seen.links == (((0, 1), 10, 0, 6e6, 5), ((1, 2), 10, 0, 6e6, 5))

    noisy = Simulation(pipeline({"monitors.noise": 0.1}, "200s"), readings=True).finish()
    times_ms = noisy.chain_readings.groupby(["kind", "name"])["time_ms"]
    assert len(times_ms) == 1 + 3 + 2 + 2
    assert (times_ms.std() / times_ms.mean()).between(0.08, 0.12).all()


def test_a_link_has_the_same_noise_whenever_it_comes_into_use():
    def last_reading(time):
        simulation = Simulation(pipeline({"monitors.noise": 0.1}, nodes=4), readings=True)
        simulation.run_until(time)
        simulation.act("migrate", "filter", target="n4")
        return simulation.finish().chain_readings.query("name == 'n1~n4'")["time_ms"].iloc[-1]

    assert last_reading("1s") == last_reading("4s") != 6


def test_a_links_slowness_and_loss_are_estimated_and_forgotten_slowly():
    script = fault("congested_link", "n1~n2", size=0.5), fault("lossy_link", "n2~n3", size=0.4)
    links = repository_at("30s", struck(*script, settings={"tasks.sensor.period": "20ms"})).links
    assert (links[0, 1].slowness, links[0, 1].loss) == (pytest.approx(2), 0)
    assert (links[1, 2].slowness, links[1, 2].loss) == (1, pytest.approx(0.4, abs=0.08))
    for _ in range(120):
        links.record([])
    assert links[0, 1].slowness == pytest.approx(1 + 1 / np.e, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cause", "target", "size"),
    [
        ("surge", "filter", 4),
        ("surge", "sensor", 14),
        ("cpu_hog", "n2", 0.75),
        ("crash", "n1", 1),
        ("congested_link", "n1~n2", 0.82),
        ("lossy_link", "n2~n3", 0.3),
    ],
)
def test_the_diagnosis_names_what_makes_a_chain_late_though_another_fault_is_live(
    cause, target, size
):
    script = fault("congested_link", "n2~n3", "0s", size=0.1), fault(cause, target, size=size)
    more = [task("idle", wcet="1ms", count=8)]
    settings = {"manager.dry_run": True}
    built = struck(*script[target == "n2~n3" :], settings=settings, duration="14s", more=more)
    for manager in "oracle", "diagnosed":
        result = managed(built, manager)
        alarm = result.alarms.query("kind == 'chain_late'").iloc[0]
        assert alarm[["chain", "cause", "suspect", "diagnosis"]].tolist() == [
            *("path", cause, target, cause)
        ]
    suspects = set(result.diagnoses.query("alarm == @alarm.alarm")["target"])
    assert suspects >= {"filter", "actuator", "n1", "n2", "n3", "n1~n2", "n2~n3", "cluster"}
    if cause in ("surge", "cpu_hog", "congested_link"):  # the misses show elsewhere, or nowhere
        assert result.nodes["miss_pct"][:2].max() == 0


def test_of_two_faults_at_one_stage_the_one_that_explains_more_of_its_delay_ranks_first():
    def ranking(surge, hog):
        script = fault("surge", "filter", size=surge), fault("cpu_hog", "n2", size=hog)
        more, settings = [task("idle", wcet="1ms", count=8)], {"manager.dry_run": True}
        result = managed(struck(*script, settings=settings, duration="16s", more=more), "oracle")
        return result.diagnoses.dropna(subset="harm").query("alarm == alarm.max() and rank <= 2")

    found = ranking(surge=4, hog=0.2)
    assert found["target"].tolist() == ["filter", "n2"]
    assert found["harm"].iloc[0] / found["harm"].iloc[1] == pytest.approx(0.75 / 0.2, rel=0.1)
    assert ranking(surge=2, hog=0.7)["target"].tolist() == ["n2", "filter"]


def test_a_links_first_loss_counts_in_full_at_once():
    repository = repository_at("11.5s", struck(fault("lossy_link", "n1~n2", size=0.8)))
    [seen] = [link for link in repository.readings.chains.links if link.ends == (0, 1)]
    assert repository.links[0, 1].loss == seen.lost / (seen.lost + seen.arrived) > 0


def test_a_growing_latency_raises_an_alarm_before_any_instance_is_late():
    script = fault("surge", "filter", size=3.5, ramp="40s")
    result = run(
        struck(script, settings={"manager.dry_run": True}, duration="60s"), manager="blind"
    )
    first = result.alarms.query("chain == 'path'").iloc[0]
    assert first["kind"] == "chain_forecast"
    assert 4 < result.chains["first_miss_s"][0] - first["time_s"] < 15


@pytest.mark.slow
@pytest.mark.parametrize("manager", [*PLANNERS, "first-fit"])
def test_two_talkative_stages_are_put_on_one_node(manager):
    slow = {"network.bandwidth_mbps": 1, "tasks.filter.message_kb": 0.1}
    result = managed(struck(settings=slow), manager)
    assert result.tasks["nodes"].tolist() == ["n1", "n1", "n3"]
    assert len(result.actions) == 1
    assert on_time_at_the_end(result)


@pytest.mark.slow
@pytest.mark.parametrize("manager", PLANNERS)
def test_a_stage_that_is_too_slow_for_any_node_is_replicated(manager):
    result = managed(struck(fault("surge", "filter", size=5)), manager)
    assert ("replicate", "filter") in zip(*result.actions[["action", "task"]].T.values, strict=True)
    assert on_time_at_the_end(result)


@pytest.mark.slow
@pytest.mark.parametrize("manager", [*PLANNERS, "first-fit"])
def test_a_pinned_stage_is_lowered_while_its_chain_lacks_time_and_no_longer(manager):
    settings = FILTER_LEVELS | {"tasks.filter.pinned": True}
    script = fault("congested_link", "n1~n2", size=0.8, duration="10s")
    result = managed(struck(script, settings=settings), manager)
    assert result.actions["action"].tolist() == ["lower_qos", "raise_qos"]
    assert result.actions["time_s"].round().tolist() == [11, pytest.approx(22, abs=1)]
    assert result.chains["deadline_misses"][0] <= 12


@pytest.mark.slow
@pytest.mark.parametrize("manager", [*PLANNERS, "first-fit", "wrong"])
def test_two_stages_are_brought_back_from_one_crashed_node(manager):
    settings = {"tasks.actuator.pinned": False, "tasks.actuator.node": "n2"}
    result = managed(struck(fault("crash", "n2"), settings=settings), manager)
    assert result.actions["action"].tolist()[:2] == ["evacuate"] * 2
    assert on_time_at_the_end(result)


def test_a_task_that_outranks_a_stage_is_moved_though_their_node_has_room():
    bully = task("bully", "25ms", "19ms", node="n2", priority=1, weight=0.1)
    nodes, pinned = [{"name": "n", "count": 4, "scheduler": "fp"}], {"tasks.filter.pinned": True}
    result = run(struck(settings=pinned, nodes=nodes, more=[bully]), manager="blind")
    assert result.actions["task"].tolist() == ["bully"]
    assert on_time_at_the_end(result)


def test_a_hard_chain_gives_up_more_than_a_soft_one_to_be_on_time():
    def outcome(hard):
        settings = {"chains.1.deadline": "31ms", "chains.1.hard": hard, "tasks.*.cost.spread": 0.2}
        pinned = {"tasks.filter.pinned": True}
        return run(pipeline(FILTER_LEVELS | settings | pinned, "60s"), manager="blind")

    soft, hard = outcome(False), outcome(True)
    assert (soft.tasks["level"][1], hard.tasks["level"][1]) == (2, 1)
    assert hard.chains["deadline_misses"][0] < soft.chains["deadline_misses"][0] / 5


def test_the_planner_keeps_a_chains_margin_free():
    """The chain takes 27 ms of its 30 at the top level."""
    known = repository_at("3s", pipeline(FILTER_LEVELS | {"chains.1.deadline": "30ms"}))

    def changes():
        draft = Draft(known, looks_ahead=False)
        draft.survey()
        return draft.fit(np.ones(len(known.nodes), bool))

    assert changes() == []
    known.chain_margin = known.chain_margin + 0.2
    assert changes() == [Action("lower_qos", 1, level=0)]


@pytest.mark.slow
@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("deadline", ["27ms", "29ms"])
def test_a_chain_that_is_always_just_on_time_is_left_alone(deadline, hard):
    settings = {"chains.1.deadline": deadline, "chains.1.hard": hard}
    result = run(pipeline(FILTER_LEVELS | settings, "60s"), manager="blind")
    assert result.actions.empty
    assert result.totals["utility_lost_pct"] == 0


def test_a_stage_that_restarts_after_a_crash_raises_no_alarm_and_moves_no_other():
    result = run(struck(fault("crash", "n1", duration="3s")), manager="oracle")
    assert set(result.alarms.query("chain == 'path'")["cause"]) == {"crash"}
    assert result.actions.empty


def test_the_example_manager_leaves_a_pinned_task_on_its_crashed_node():
    Cautious = runpy.run_path(Path(__file__).parents[2] / "examples" / "plugin.py")["Cautious"]
    result = run(struck(fault("crash", "n1"), fault("crash", "n2")), manager=Cautious)
    assert result.actions["task"].tolist() == ["filter"]


def test_a_move_that_takes_too_long_for_its_memory_is_not_made():
    settings = {"actions.migration_per_gb": "100s", "tasks.filter.memory_mb": 500}
    assert run(
        struck(fault("lossy_link", "n1~n2"), settings=settings), manager="blind"
    ).actions.empty


def test_a_users_manager_is_told_of_the_chain_and_can_still_unpack_an_alarm():
    class Shortcut(Idle):
        def plan(self, repository, alarm, first):
            _, _, kind = alarm
            if kind != "chain_late":
                return Plan()
            sensor, stage, _ = repository.chains[alarm.chain].stages
            return Plan((Action("migrate", stage, target=repository.hosts[sensor][0]),))

    assert on_time_at_the_end(run(struck(fault("lossy_link", "n1~n2", size=0.5)), manager=Shortcut))


@pytest.mark.slow
def test_the_faults_of_links_are_learned_stored_and_named_in_the_loop(tmp_path):
    causes = {"faults.causes": ["congested_link", "lossy_link"], "monitors.noise": 0.05}
    causes["faults.sizes.congested_link"] = [0.85, 0.95]
    table = generate(pipeline(causes | {"tasks.filter.pinned": True}), 4, history=1)
    for method in "tree", "heuristic":
        train(table, method).save(tmp_path / f"{method}.qosdx")
        for cause, size in ("congested_link", 0.9), ("lossy_link", 0.4):
            built = struck(fault(cause, "n2~n3", size=size), duration="13s")
            result = run(built, manager="diagnosed", model=load_model(tmp_path / f"{method}.qosdx"))
            assert result.incidents["diagnosis"][0] == cause


@pytest.mark.parametrize(("node", "lost_pct"), [("n1", 25), ("n2", 0)])
def test_the_bound_counts_a_chain_as_lost_only_while_a_pinned_stages_node_is_down(node, lost_pct):
    built = struck(fault("crash", node, duration="10s"))
    assert least_loss_pct(built, 0) == pytest.approx(lost_pct)


def test_alarms_of_different_chains_differ_and_copies_keep_their_chain():
    first, second = (ChainAlarm.of(chain, 5, 1, "chain_late") for chain in (0, 1))
    assert first != second and len({first, second, Alarm(5, 1, "chain_late")}) == 3
    assert second._replace(node=2) == ChainAlarm.of(1, 5, 2, "chain_late")
    assert second._replace(chain=0) == first
    assert pickle.loads(pickle.dumps(second)) == copy.copy(second) == second
    assert tuple(second) == (5, 1, "chain_late") and "chain=1" in repr(second)
