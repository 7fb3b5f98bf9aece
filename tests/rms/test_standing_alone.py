"""The manager needs nothing of the simulator: here it manages a fake cluster."""

import subprocess
import sys

import numpy as np
import pytest
from builders import FIXTURES
from fake_cluster import FakeCluster

from qosdx.rms import Action, Plan, Planner
from qosdx.rms.assumptions import assumed_paging
from qosdx.rms.diagnose.cases import Finding
from qosdx.sim.paging import paging_slowness

WHOLE_LOOP = """
import sys
import qosdx.rms
from fake_cluster import FakeCluster
cluster = FakeCluster()
cluster.up[0] = False
cluster.clock.run_until(10)
print(len(cluster.done), [name for name in sys.modules if name.startswith(("qosdx.sim", "simpy"))])
"""


@pytest.mark.slow
def test_neither_importing_nor_running_it_loads_the_simulator_or_simpy():
    command = [sys.executable, "-c", WHOLE_LOOP]
    printed = subprocess.check_output(command, cwd=FIXTURES.parent / "support", text=True)
    moves, loaded = printed.split(maxsplit=1)
    assert (int(moves) > 0, loaded.strip()) == (True, "[]")


def test_it_ends_an_overload_by_a_move_and_keeps_the_top_levels():
    cluster = FakeCluster()
    cluster.clock.run_until(5)
    assert cluster.done == []
    cluster.work[0] = 2.2  # The left node is now at 105%, and the right one has room.
    cluster.clock.run_until(30)
    cpu, node = cluster.demands()
    assert "migrate" in [action.kind for action in cluster.done]
    assert cluster.level == [1] * 4
    assert np.bincount(node, cpu).max() < 0.95


def test_it_evacuates_a_silent_node():
    cluster = FakeCluster()
    cluster.up[1] = False
    cluster.clock.run_until(10)
    assert Action("evacuate", 3, 1, 0) in cluster.done


def told(probabilities):
    """Return a source that gives these findings for all tasks or whole alarms, and no others."""

    def diagnose(alarm, snapshot):
        is_asked_for = snapshot.is_of_whole_alarm or snapshot.target.kind == "task"
        found = probabilities if is_asked_for else {"healthy": 1.0}
        cause = max(found, key=found.get)
        return Finding(cause, found[cause], "told", found)

    return diagnose


def overload_at_10_s(cluster):
    """The manager has measured the monitors' noise by then, and so sees the change at once."""
    cluster.clock.run_until(10)
    cluster.work[0] = 2.2


class Watching:
    """A manager that notes each alarm with the beliefs of that moment, and does nothing."""

    def __init__(self):
        self.seen = []

    def plan(self, repository, alarm, first):
        self.seen.append((alarm.kind, dict(repository.diagnoses), first))
        return Plan()


JAMMED = {"jam": 0.7, "flood": 0.3}
HEALTHY = {"healthy": 1.0}


@pytest.mark.parametrize(
    ("mode", "diagnose", "believed"),
    [
        ("alarms", told(JAMMED), {("node", 0): JAMMED, ("task", 0): {"jam": 1.0}}),
        ("alarms", None, {("task", 0): {"faulty process": 0.25, "more work": 0.75}}),
        (
            "suspects",
            told(JAMMED),
            {("task", 0): JAMMED, ("node", 0): HEALTHY, ("cluster", None): HEALTHY},
        ),
        ("suspects", None, {("task", 0): {"faulty process": 0.25, "more work": 0.75}}),
    ],
)
def test_every_diagnosis_ends_in_the_same_public_beliefs(mode, diagnose, believed):
    settings, manager = {"diagnose": mode, "restart_chance": 0.25, "underload": 0}, Watching()
    cluster = FakeCluster(settings, manager, diagnose, {"jam": ("restart",)})
    overload_at_10_s(cluster)
    cluster.clock.run_until(11.5)
    first = {"restart", "raise_qos", "drop_replica"} if diagnose else None
    assert manager.seen == [("misses", believed, first)]


def test_a_tasks_diagnosis_ends_when_it_stops_standing_out():
    cluster = FakeCluster({"diagnose": "suspects"}, Watching(), told(JAMMED))
    overload_at_10_s(cluster)
    cluster.clock.run_until(13)
    assert cluster.repository.diagnoses["task", 0] == JAMMED
    cluster.work[0] = 1
    cluster.clock.run_until(20)
    assert ("task", 0) not in cluster.repository.diagnoses


@pytest.mark.parametrize(("crashes", "answered"), [(False, ["misses"]), (True, [])])
def test_an_alarm_is_not_answered_if_its_node_is_lost_during_the_diagnosis(crashes, answered):
    manager = Watching()
    cluster = FakeCluster({"diagnosis_delay": "4s", "underload": 0}, manager, told(JAMMED))
    overload_at_10_s(cluster)
    cluster.clock.run_until(11.5)
    cluster.up[0] = not crashes
    cluster.clock.run_until(15.5)
    assert [kind for kind, *_ in manager.seen] == answered


@pytest.mark.parametrize(("cures", "moves"), [(("migrate",), True), (("lower_qos",), False)])
def test_a_cause_that_calls_for_a_move_gives_the_move_a_longer_horizon(cures, moves):
    """A move costs a second of a task, which it earns back in a minute but not in half a second."""
    settings = {"diagnose": "suspects", "horizon": "500ms", "fault_horizon": "60s", "underload": 0}
    cluster = FakeCluster(settings, Planner(), told({"jam": 1.0}), {"jam": cures})
    overload_at_10_s(cluster)
    cluster.clock.run_until(13)
    assert ("migrate" in [action.kind for action in cluster.done]) == moves


def test_what_it_assumes_of_paging_is_what_the_simulator_does_today():
    for load in 0.5, 1.0, 1.25:
        assert assumed_paging(load) == paging_slowness(load)
