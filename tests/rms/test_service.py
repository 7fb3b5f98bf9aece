"""The manager knows only what comes through its port, and asking it changes nothing."""

import pytest
from builders import Idle, enact, fault, repository_at, worked_example

from qosdx import Simulation
from qosdx.rms import Action

B = 1
LEAVING = [fault("departure", "n1", "4.5s")]


@pytest.mark.parametrize(("delay", "known_s"), [("0s", 5), ("3s", 8)])
def test_a_departure_is_known_with_the_next_reading_and_its_delay(delay, known_s):
    built = worked_example(LEAVING, **{"monitors.delay": delay})
    assert repository_at(known_s - 0.01, built).hosts[B] == (0,)
    assert repository_at(known_s + 0.01, built).hosts[B] == ()


def test_a_departure_waits_for_a_reading_that_is_not_lost():
    built = worked_example(LEAVING, duration="60s", **{"monitors.dropout": 0.8})
    heard_s = next(t for t in range(5, 60) if repository_at(t + 0.5, built).readings.heard[0])
    assert heard_s > 5
    assert repository_at(heard_s - 0.5, built).hosts[B] == (0,)
    assert repository_at(heard_s + 0.5, built).hosts[B] == ()


@pytest.mark.parametrize(
    "action", [Action("migrate", B, 0, 1), Action("restart", B), Action("replicate", B, target=1)]
)
def test_an_action_on_a_task_that_has_just_left_fails(action):
    simulation = Simulation(worked_example(LEAVING), manager=Idle())
    enact(simulation, "4.7s", action)
    result = simulation.finish()
    assert result.actions[["end_s", "outcome"]].to_numpy().tolist() == [[4.7, "failed"]]
    assert (result.tasks["nodes"][B], simulation._run.service.repository.hosts[B]) == ("", ())


def test_old_news_of_a_departure_does_not_remove_a_task_that_is_back():
    brief = [fault("departure", "n1", "4.5s", duration="1s")]
    simulation = Simulation(worked_example(brief, **{"monitors.delay": "3s"}), manager="blind")
    result = simulation.finish()
    known = simulation._run.service.repository
    assert [known.nodes[node].name for node in known.hosts[B]] == [result.tasks["nodes"][B]]
    assert not any(known.allocation.departed)


def test_asking_for_alarms_twice_gives_the_same_and_changes_nothing():
    built = worked_example([fault("cpu_hog", "n1", size=0.9)], **{"manager.detector": "holt"})
    simulation = Simulation(built, manager=Idle())
    for time_s in range(1, 14):
        simulation.run_until(time_s + 0.5)
        simulation._run.service._alarms.due()
    asked, plain = simulation.finish(), Simulation(built, manager=Idle()).finish()
    assert asked.alarms.equals(plain.alarms)


def test_what_the_manual_documents_cannot_be_overwritten():
    known = repository_at("2s", worked_example())
    names = ["now_ns", "cpu", "memory", "lost", "asleep", "residents", "hosts", "level", "busy"]
    for name in names:
        with pytest.raises(AttributeError):
            setattr(known, name, getattr(known, name))
