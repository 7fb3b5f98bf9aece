"""Replays with another answer to one alarm."""

import itertools
import threading

import pytest

from qosdx import InputError, Simulation, load_scenario
from qosdx.rms import Action, Plan, Planner

SHORT = load_scenario("classroom", {"duration": "100s"})


@pytest.fixture(scope="module")
def played():
    simulation = Simulation(SHORT, seed=3, manager="oracle")
    simulation.run_until(10)
    simulation.inject("runaway", "radar")
    simulation.act("migrate", "logger", target="north")
    return simulation, simulation.finish()


@pytest.mark.slow
def test_the_same_answer_gives_the_same_run(played):
    simulation, result = played
    answered = result.alarms[result.alarms["actions"].str.contains("restart|migrate")]
    for alarm in answered.iloc[[0, -1]].itertuples():
        again = simulation.what_if(alarm.alarm, alarm.actions).finish()
        assert again.actions.equals(result.actions)
        assert again.totals == result.totals


@pytest.mark.slow
def test_another_answer_changes_only_what_follows_and_meets_the_same_faults(played):
    simulation, result = played
    alarm = next(result.alarms[result.alarms["actions"].str.contains("restart radar")].itertuples())
    replay = simulation.what_if(alarm.alarm, [Action("restart", task=3)])
    assert alarm.time_s < replay.time_s < alarm.time_s + 0.1
    other = replay.finish()
    assert other.alarms["actions"][alarm.alarm] == "restart brakes"
    assert other.alarms[: alarm.alarm].equals(result.alarms[: alarm.alarm])
    planned = ["cause", "target", "size", "start_s"]
    assert other.incidents[planned].equals(result.incidents[planned])
    assert other.totals["utility_lost_pct"] > result.totals["utility_lost_pct"]
    assert other.origin.custom  # No file could repeat it.

    twice = replay.what_if(alarm.alarm + 1, []).alarms()["actions"]
    assert twice[alarm.alarm :][:2].tolist() == ["restart brakes", ""]


class Counts(Planner):
    def __init__(self):
        self.calls = 0

    def plan(self, repository, alarm, first):
        self.calls += 1
        return super().plan(repository, alarm, first) if self.calls > 5 else Plan()


@pytest.mark.slow
def test_a_users_manager_is_replayed_from_its_first_state():
    simulation = Simulation(SHORT, seed=3, manager=Counts())
    last = (result := simulation.finish()).alarms.iloc[-1]
    assert simulation.what_if(last["alarm"], last["actions"]).finish().totals == result.totals


@pytest.mark.slow
def test_a_run_that_cannot_be_repeated_is_refused():
    calls = itertools.count()

    class Leaks(Planner):
        def plan(self, repository, alarm, first):
            return super().plan(repository, alarm, first) if next(calls) > 20 else Plan()

    locked = Counts()
    locked.lock = threading.Lock()
    for manager, message in (Leaks, "went another way"), (locked, "cannot be copied"):
        simulation = Simulation(SHORT, seed=3, manager=manager)
        last = len(simulation.finish().alarms) - 1
        with pytest.raises(InputError, match=message):
            simulation.what_if(last, [])


@pytest.mark.parametrize(
    ("alarm", "actions", "message"),
    [
        (10**6, [], "There is no alarm"),
        (-1, [], "There is no alarm"),
        (0, ["restart rader"], "is no action on this scenario"),
        (0, ["reboot radar"], "no such kind of action"),
        (0, ["migrate map"], "needs a target"),
        (0, ["drop_replica map"], "its only replica"),
        (0, "restart map; restart map", "is being moved or restarted"),
        (0, None, "qosdx.rms.Action"),
    ],
)
def test_a_wrong_answer_is_refused_at_once(played, alarm, actions, message):
    with pytest.raises(InputError, match=message):
        played[0].what_if(alarm, actions)
