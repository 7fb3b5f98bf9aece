"""Each action, channel, feature and cause is declared once, and a new one changes no result."""

import ast
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import FIXTURES, fault, repository_at, scenario, task

import qosdx
from qosdx import Simulation, generate, load_scenario, run
from qosdx.diagnosis import load_model, train
from qosdx.diagnosis.learners import hand_rules
from qosdx.sim import Effect, Fault
from qosdx.sim.actuators import SimulatedActuators
from qosdx.sim.engine.kernel.meters import METERED
from qosdx.sim.faults import FAULTS
from qosdx.sim.probes import PROBES
from qosdx.system import features
from qosdx.system.actions import ACTION_KINDS, ActionKind
from qosdx.system.readings import CHANNELS, TASK_CHANNELS

RANDOM_FAULTS = {"faults.every": "15s", "faults.duration": "20s", "monitors.noise": 0.1}


class Fan(Fault):
    cause, strikes, sizes, countermeasures = "fan", "node", (0.5, 0.5), ("lower_qos",)

    def effects(self, cluster, target, size, age_ns):
        return {cluster.node_named[target]: Effect(speed=size)}


@pytest.mark.slow
def test_a_newly_bundled_fault_changes_no_run_no_table_and_no_stored_model(monkeypatch, tmp_path):
    def results():
        built = load_scenario("first-look", RANDOM_FAULTS)
        model = load_model(tmp_path / "model.qosdx")
        runs = [run(built, manager=name, model=model) for name in ("wrong", "diagnosed")]
        return [each.totals for each in runs], generate(built, 12).to_csv()

    train(generate(load_scenario("first-look"), 2), "heuristic").save(tmp_path / "model.qosdx")
    before = results()
    monkeypatch.setitem(FAULTS, "fan", Fan())
    monkeypatch.setattr(hand_rules, "_SIGNS", {"fan": None, **hand_rules._SIGNS})
    assert results() == before


def test_a_bundled_faults_countermeasures_are_those_that_it_declares(monkeypatch):
    def first_action(cures):
        monkeypatch.setitem(FAULTS, "fan", type("Fan", (Fan,), {"countermeasures": cures})())
        script = {"faults.script": [fault("fan", "left", size=0.6)], "manager.narrow": True}
        actions = run(load_scenario("first-look", script), manager="oracle").actions
        return actions["action"][0]

    assert (first_action(("lower_qos",)), first_action(None)) == ("lower_qos", "replicate")


def test_a_heuristic_model_keeps_the_thresholds_that_it_was_stored_with():
    """The fixture, from release 0.2.0, has a lull begin below 0.9. Now it begins below 0.92."""
    stored = load_model(FIXTURES / "heuristic-format-1.qosdx")
    rows = pd.DataFrame([features.SuspectFeatures(cluster_ratio=r) for r in (0.89, 0.91, 0.93)])
    fresh = train(rows.assign(cause=["lull", "healthy", "healthy"]), "heuristic")
    assert stored.diagnose(rows)["cause"].tolist() == ["lull", "healthy", "healthy"]
    assert fresh.diagnose(rows)["cause"].tolist() == ["lull", "lull", "healthy"]


def test_a_new_kind_of_action_is_checked_enacted_and_recorded_as_what_it_is(monkeypatch):
    def pause(self, action):
        yield from self._down(10**9, self._replica(action))
        return True

    monkeypatch.setitem(ACTION_KINDS, "pause", ActionKind("pause", ("task",)))
    monkeypatch.setattr(SimulatedActuators, "pause", pause, raising=False)
    leak = fault("memory_leak", "a", "1s", size=0.001)
    simulation = Simulation(scenario([task(pinned=True)], "9s", faults={"script": [leak]}))
    simulation.run_until("2s")
    with pytest.raises(qosdx.InputError, match="pause needs a task"):
        simulation.act("pause")
    assert simulation.act("pause", "a") == "pause a"
    result = simulation.finish()
    [record] = result.actions[["action", "end_s", "outcome"]].to_numpy().tolist()
    assert (record, result.totals["deadline_misses"]) == (["pause", 3, "done"], 10)
    assert result.incidents["ended_by"][0] != "restart"


def test_the_simulator_carries_out_each_kind_of_action_and_measures_each_channel():
    assert all(hasattr(SimulatedActuators, kind.operation) for kind in ACTION_KINDS.values())
    assert set(CHANNELS) == {"node_cpu", "node_misses", "input", *METERED, *PROBES}


def test_a_probes_noise_is_its_own_and_shifts_that_of_no_other_channel(monkeypatch):
    def readings():
        built = scenario([task(count=5)], "200s", 2, settings={"monitors.noise": 0.1})
        return run(built, readings=True).readings.query("task != ''")

    before = readings()
    monkeypatch.setitem(CHANNELS, "utility", CHANNELS["utility"]._replace(is_noisy=True))
    after = readings()
    noisy, exact = after.pop("task_utility_pct"), before.pop("task_utility_pct")
    assert (noisy.mean(), noisy.std(), exact.std()) == pytest.approx((100, 10, 0), abs=1)
    pd.testing.assert_frame_equal(before, after)


@pytest.mark.parametrize(
    ("detail", "hidden"),
    [
        ("rich", []),
        ("rate", ["job_cpu", "item_cost"]),
        ("plain", ["input", "job_cpu", "item_cost"]),
    ],
)
def test_monitors_show_the_channels_of_their_detail(detail, hidden):
    seen = repository_at("2s", scenario([task()], "3s", monitors={"detail": detail})).readings.tasks
    assert [name for name in TASK_CHANNELS if np.isnan(getattr(seen, name)).all()] == hidden


def test_each_feature_has_its_words():
    records = features.AlarmFeatures, features.SuspectFeatures, features.ChainFeatures
    assert {name for each in records for name in each._fields} == set(features.DECLARED_FEATURES)


@pytest.mark.slow
def test_no_two_classes_have_the_same_name():
    names = Counter(
        node.name.lstrip("_")
        for path in Path(qosdx.__file__).parent.rglob("*.py")
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef)
    )
    assert len(names) > 100
    assert [name for name, times in names.items() if times > 1] == []
