"""Work that would fill the memory is refused, and keys without an effect get a warning."""

import warnings

import numpy as np
import pytest
from builders import TROUBLES, fault, scenario, task
from chain_builders import pipeline

from qosdx import InputError, load_scenario, run


@pytest.mark.parametrize(
    ("source", "settings", "words"),
    [
        ("many-messages.toml", {}, "3,600,000,000 messages.*limits.messages="),
        ("many-messages.toml", {"limits.links": 1000}, "44,850 links"),
        ("many-messages.toml", {"limits.replicas": 800}, "900 replicas"),
        ("backlog.toml", {"cluster": {"nodes": 20_000, "cores": 1024}}, "20,480,000 total cores"),
        ("51-stages.toml", {}, "51 entries, and the limit is 50"),
    ],
)
def test_a_scenario_past_a_limit_is_refused_as_it_is_loaded(source, settings, words):
    with pytest.raises(InputError, match=words):
        load_scenario(TROUBLES / source, settings)


def test_a_backlog_of_messages_stops_the_run_and_names_the_remedy():
    settings = {"limits.backlog": 1000, "tasks.cs1.message_kb": None}
    with pytest.raises(InputError, match=r"1,0\d\d messages are unfinished.*limits.backlog="):
        run(load_scenario(TROUBLES / "backlog.toml", settings))


def test_a_backlog_of_jobs_stops_a_run_only_past_the_limit():
    """Each second leaves 50 more jobs unfinished."""
    built = scenario([task(period="10ms", wcet="20ms", on_miss="continue")], "20s")
    assert run(built.with_settings({"limits.backlog": 1000})).totals["released"] == 2000
    with pytest.raises(InputError, match="jobs are unfinished, and the limit is 499"):
        run(built.with_settings({"limits.backlog": 499}))


def test_a_command_that_fills_the_memory_says_so(qosdx, monkeypatch):
    monkeypatch.setattr("qosdx.scenarios.Simulation.finish", lambda *_: np.empty(2**55))
    outcome = qosdx("run", "first-look")
    assert (outcome.code, "The memory is full" in outcome.err) == (1, True)


def test_an_intervention_after_the_end_gets_one_warning():
    with pytest.warns(match="ends at 2s, too early for 'interventions.1.at'"):
        built = load_scenario(TROUBLES / "late-intervention.toml")
    with warnings.catch_warnings(action="error"):
        built.with_settings({"monitors.noise": 0.1})
        load_scenario(TROUBLES / "late-intervention.toml", {"duration": "5min"})


def test_so_does_a_fault_or_an_arrival_that_a_shorter_run_leaves_out():
    built = scenario([task(arrive="2s")], "3s", faults={"script": [fault("crash", at="2s")]})
    with pytest.warns(match="too early for 'faults.script.1.at', 'tasks.a.arrive'"):
        built.with_settings({"duration": "2s"})


def test_a_message_that_no_stage_receives_gets_a_warning():
    with warnings.catch_warnings(action="error"):
        pipeline()
    with pytest.warns(match="message_kb has no effect in 'tasks.actuator', 'tasks.a':"):
        pipeline({"tasks.actuator.message_kb": 1}, more=[task(message_kb=1)])
