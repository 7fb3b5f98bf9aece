"""Diagnosis as a process: following a suspect up, probing it, waiting for it, and doubting."""

import pytest
from builders import LEVELS, Told, fault, scenario, task

from qosdx import generate, load_scenario, run
from qosdx.scenarios.experiments.training import Training

pytestmark = pytest.mark.usefixtures("compiled")
HEURISTIC = Training("heuristic")
SIZES = {"surge": 3.5, "runaway": 2.5}  # Both make the task's CPU 3.5 times the declared.


def struck(*script, duration="90s", **settings):
    """One node at 52%, so that a restart and lower levels are all that there is."""
    tasks = [task("a", levels=LEVELS), task("b", "97ms", levels=LEVELS)]
    tasks += [task(f"c{ms}", f"{ms}ms", f"{ms / 100}ms", weight=0.1) for ms in (53, 71, 131, 173)]
    settings = {"manager.diagnose": "suspects", "monitors.detail": "plain"} | settings
    settings.setdefault("monitors.noise", 0.05)
    return scenario(tasks, duration, settings=settings, faults={"script": list(script)})


def restarts_s(result):
    return result.actions.query("action == 'restart'")["time_s"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("cause", SIZES)
def test_the_rules_soon_restart_a_runaway_and_never_a_surge_that_looks_the_same(cause, seed):
    built = struck(fault(cause, "a", size=SIZES[cause]), **{"manager.sure": 0.9})
    result = run(built, seed=seed, manager="diagnosed", model=HEURISTIC)
    assert restarts_s(result) == ([pytest.approx(16, abs=5)] if cause == "runaway" else [])
    assert result.incidents["diagnosis"][0] == cause


def test_a_suspect_is_diagnosed_in_every_period_while_it_stands_out():
    built = struck(fault("surge", "a", size=3, duration="20s"))
    follow_ups = run(built, manager="oracle").follow_ups
    assert set(follow_ups["task"]) == {"a"}
    assert follow_ups["time_s"].diff().dropna().eq(1).all()
    assert follow_ups["time_s"].iloc[[0, -1]].tolist() == [11, pytest.approx(31, abs=2)]
    assert run(built, manager="blind").follow_ups.empty


@pytest.mark.parametrize(("cause", "elasticity"), [("surge", 1), ("runaway", 0.2)])
def test_an_open_answer_is_probed_for_ten_periods_and_the_probe_is_on_record(cause, elasticity):
    built = struck(
        fault(cause, "a", size=SIZES[cause]), duration="40s", **{"actions.restart": "40s"}
    )
    result = run(built, manager="diagnosed", model=Told(0.5))
    steps = result.actions.query("is_probe")
    assert set(steps["task"]) == {"a"}
    assert (steps["level"].iloc[0], set(steps["level"])) == (1, {1, 2})
    assert steps["time_s"].max() - steps["time_s"].min() < 10
    [probe] = result.probes.itertuples()
    assert (probe.task, probe.cause, probe.restart_chance_after) == ("a", cause, 0.5)
    assert probe.elasticity == pytest.approx(elasticity, abs=0.2)


@pytest.mark.parametrize(("size", "chance"), [(3.5, 0.05), (1.9, 0.5)])
def test_nothing_is_probed_if_the_answer_is_clear_or_does_not_matter(size, chance):
    built = struck(fault("surge", "a", size=size), duration="40s")
    result = run(built, manager="diagnosed", model=Told(chance))
    assert len(result.follow_ups) > 20
    assert not result.actions["is_probe"].any()


@pytest.mark.slow
def test_the_less_sure_a_diagnosis_the_more_its_trouble_must_cost_before_a_restart():
    built = struck(fault("runaway", "a", size=2.5), duration="200s")
    sure, unsure, doubtful = (
        restarts_s(run(built, manager="diagnosed", model=Told(chance)))[0]
        for chance in (0.99, 0.6, 0.35)
    )
    assert sure < unsure < doubtful


@pytest.mark.parametrize("doubt_after_s", [60, 120])
def test_a_wrong_diagnosis_is_doubted_in_the_end(doubt_after_s):
    settings = {"manager.doubt_after": f"{doubt_after_s}s"}
    built = struck(fault("runaway", "a", size=2.5), duration="200s", **settings)
    [restart_s] = restarts_s(run(built, manager="diagnosed", model=Told(0.0)))
    assert 10 + doubt_after_s < restart_s < 15 + doubt_after_s


def test_it_is_doubted_sooner_if_its_misses_cost_more_than_a_restart():
    built = struck(fault("runaway", "a", size=3.9), duration="200s")
    assert restarts_s(run(built, manager="diagnosed", model=Told(0.0)))[0] < 60


def test_a_failed_restart_does_not_shelter_a_later_runaway():
    script = fault("surge", "a", size=3.5), fault("runaway", "a", "80s", size=3.9)
    result = run(struck(*script, duration="200s"), manager="blind")
    assert restarts_s(result)[0] < 80
    assert result.incidents["ended_by"][1] == "restart"


@pytest.mark.slow
def test_restarts_that_fail_come_ever_more_rarely():
    built = struck(fault("surge", "a", size=3.5), duration="900s", **{"manager.doubt_after": "30s"})
    first, second, third, *_ = restarts_s(run(built, manager="diagnosed", model=Told(1.0)))
    assert 60 < second - first < 120 < third - second


@pytest.mark.slow
def test_episodes_hold_the_rows_that_a_probing_manager_meets():
    table = generate(load_scenario("confusable-stateful-lasting"), 6).query("is_task == 1")
    assert (table["meta_alarm"] == "follow_up").any()
    probed = table.query("task_steps > 0.5").groupby("cause")["task_step_elasticity"].median()
    assert probed["runaway"] < 0.4 < 0.6 < probed["surge"]
