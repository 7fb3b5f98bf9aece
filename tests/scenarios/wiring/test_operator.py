import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from qosdx import InputError, Simulation, load_run, load_scenario, run
from qosdx.scenarios.results.run_folder import load_recipe, write_run
from qosdx.scenarios.wiring.run import Options, Run
from qosdx.scenarios.wiring.starts import episode_start
from qosdx.sim import Effect, Fault
from qosdx.sim.faults import FAULTS
from qosdx.system.actions import ACTION_KINDS


def meddle(simulation, rng):
    """At whole seconds too, where readings arrive and faults refresh, and several at an instant."""
    nodes, tasks = list(simulation.nodes()["node"]), list(simulation.tasks()["task"])
    for time_s in np.sort(rng.integers(0, 40, 30)) / 2:
        simulation.run_until(float(time_s))
        one, other = map(str, rng.choice(nodes, 2, replace=False))
        task = str(rng.choice(tasks))
        with suppress(InputError):
            if rng.random() < 0.4:
                fault = FAULTS[str(rng.choice(list(FAULTS)))]
                targets = {"task": task, "node": one, "link": f"{one}~{other}", "cluster": ""}
                simulation.inject(
                    fault.cause, targets[fault.strikes], duration=int(rng.integers(6))
                )
            else:
                kind = str(rng.choice(list(ACTION_KINDS)))
                given = {"task": task, "source": one, "target": other, "level": rng.integers(1, 4)}
                simulation.act(kind, **{key: given[key] for key in ACTION_KINDS[kind].needs})


@pytest.mark.slow
@pytest.mark.parametrize("manager", ["none", "oracle"])
@pytest.mark.parametrize("name", ["classroom", "air-defence"])
def test_a_run_folder_repeats_all_that_was_done_by_hand(name, manager, tmp_path, compiled):
    scenario = load_scenario(name, {"duration": "22s", "faults.every": "5s"})
    simulation = Simulation(scenario, seed=3, manager=manager)
    meddle(simulation, np.random.default_rng(len(name + manager)))
    first = simulation.finish()
    done = first.origin.scenario.file.interventions
    assert min(sum(bool(e.fault) for e in done), sum(bool(e.action) for e in done)) >= 3
    write_run(first, tmp_path)
    recipe = load_recipe(tmp_path, {}, (), None)
    with warnings.catch_warnings(action="error"):
        again = run(recipe.scenario, seed=recipe.seed, manager=recipe.manager)
    assert again.totals == first.totals == load_run(tmp_path).totals
    assert again.totals != run(scenario, seed=3, manager=manager).totals
    for table, rows in first.tables.items():
        pd.testing.assert_frame_equal(again.tables[table], rows, check_exact=True)


def scripted(*interventions):
    return load_scenario("first-look", {"interventions": list(interventions), "faults.script": []})


def test_a_crash_by_hand_costs_the_jobs_of_its_span():
    crash = {"at": "50s", "fault": "crash", "target": "right"}
    misses = run(scripted(crash), manager="none").tasks.set_index("task")["deadline_misses"]
    assert misses.to_dict() == {"control": 0, "video": 0, "audio": 1000, "analytics": 50}


def test_an_action_that_has_become_impossible_is_skipped_and_stays_on_record():
    move = {"at": "1s", "action": "migrate", "task": "video", "target": "right"}
    with pytest.warns(UserWarning, match="at 20s is skipped. 'video' is on right already"):
        result = run(scripted(move | {"at": "20s"}, move), manager="none")
    assert result.actions["time_s"].tolist() == [1]
    assert len(result.origin.scenario.file.interventions) == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "give either a fault"),
        ({"fault": "crash"}, "interventions.1: crash strikes a node. Add its target"),
        ({"fault": "crash", "target": "video"}, "there is no such node"),
        ({"fault": "crash", "target": "left", "level": 1}, "crash has no level"),
        ({"fault": "throttle", "target": "left", "size": 2}, "is a share, below 1"),
        ({"action": "migrate", "task": "video"}, "migrate needs a target"),
        ({"action": "restart", "task": "vidoe"}, "interventions.1.task = 'vidoe'.*video"),
    ],
)
def test_a_wrong_intervention_is_refused_with_its_place(keys, message):
    with pytest.raises(InputError, match=message):
        scripted({"at": "1s", **keys})


def test_a_fault_from_python_cannot_be_recorded():
    class Slow(Fault):
        cause, strikes = "slow", "node"

        def effects(self, cluster, target, size, age_ns):
            return {cluster.node_named[target]: Effect(speed=0.9)}

    simulation = Simulation(load_scenario("first-look"))
    simulation.inject(Slow(), "left")
    assert simulation.finish().origin.custom


def test_episodes_leave_interventions_out():
    scenario = scripted({"at": "0s", "fault": "crash", "target": "right"})
    episode = Run(scenario, Options(0, "blind"), lambda *given: episode_start("surge", *given))
    assert [each.fault.cause for each in episode.injector.injections] == ["surge"]


def test_a_fault_and_an_action_by_hand_return_what_they_began():
    simulation = Simulation(load_scenario("first-look"))
    injected = simulation.inject("crash", "right", duration="2s")
    assert (injected,) == simulation.recorded().file.interventions
    assert simulation.act("migrate", "video", target="right") == "migrate video from left to right"
