"""Each total that a run reports, against values worked out by hand."""

import numpy as np
import pytest
from builders import Idle, fault, scenario, task, worked_example

from qosdx import Simulation
from qosdx.diagnosis import train
from qosdx.rms import Action, Plan


class RestartsOnce(Idle):
    """It scores three candidates an alarm, and restarts the first task at 3 s."""

    def plan(self, repository, alarm, first):
        return Plan((Action("restart", 0),) if alarm.time_ns == 3 * 10**9 else (), candidates=3)


def restarted(**keys):
    """`a` is down from 3 s to 5 s of 10, and the node is reviewed each second."""
    tasks = [task("a", weight=3, hard=True), task("b", "200ms", "20ms")]
    settings = {"manager.review": "1s", "actions.restart": "2s", "actions.failure": 1.0}
    built = scenario(tasks, "10s", settings=settings, **keys)
    return Simulation(built, manager=RestartsOnce()).finish().totals


def test_every_total_of_a_small_run():
    assert restarted() == pytest.approx(
        {
            "released": 100 + 50,
            "completed": 130,
            "deadline_misses": 20,
            "miss_pct": 100 * 20 / 150,
            "utility_lost_pct": 100 * (3 * 2) / (4 * 10),
            "hard_failures": 20,
            "system_failure_s": 3,
            "energy_kj": (100 * 10 + 100 * 130 * 0.02) / 1000,
            "alarms": 9,
            "diagnosis_accuracy": None,
            "candidates": 27,
            "candidates_per_alarm": 3,
            "actions": 1,
            "failed_actions": 1,
            "preemptions": 0,
            "core_migrations": 0,
            "false_alarms": 0,
            "lead_time_s": 0,
        }
    )


def test_totals_leave_out_the_warm_up():
    totals = restarted(warmup="4s")
    wanted = {"released": 90, "deadline_misses": 10, "alarms": 6, "candidates": 18, "actions": 0}
    assert {key: totals[key] for key in wanted} == wanted
    assert totals["energy_kj"] == pytest.approx((100 * 6 + 100 * 80 * 0.02) / 1000)
    assert totals["utility_lost_pct"] == pytest.approx(100 * 3 / (4 * 6))


def test_diagnosis_accuracy_is_the_share_of_alarms_named_rightly():
    """A model that knows no fault is right at all alarms but n1's at 11, 12 and 13 s."""
    calm = Simulation(worked_example(), manager=Idle()).finish().snapshots
    with pytest.warns(UserWarning, match="one cause only"):
        model = train(calm, "tree")
    built = worked_example([fault("cpu_hog", "n1", size=0.2)])
    totals = Simulation(built, manager=Idle(), model=model).finish().totals
    assert (totals["alarms"], totals["diagnosis_accuracy"]) == (26, pytest.approx(23 / 26))


class Fearful:
    """It expects n1, which is at 40%, to overflow."""

    def margins(self, repository, settings):
        return np.array([[0.6, 0], [0, 0]])


def watched(script, detector=None, **settings):
    built = worked_example(script, duration="40s", **settings)
    return Simulation(built, manager=Idle(), detector=detector).finish().totals


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "settings", "false"),
    [
        ([], {}, 39),
        ([], {"warmup": "30s"}, 10),
        # Overloaded from the reading at 31 s: warnings from 11 s on come true within 20 s.
        ([fault("cpu_hog", "n1", "30s", size=0.57)], {}, 10),
        ([fault("cpu_hog", "n1", "30s", size=0.57)], {"manager.forecast": "5s"}, 20),
    ],
)
def test_a_warning_is_false_unless_overload_follows_within_twice_the_forecast(
    script, settings, false
):
    assert watched(script, Fearful, **settings)["false_alarms"] == false


def test_lead_time_is_from_the_first_warning_to_the_misses():
    """At 97% the node warns, from 11 s on, and misses nothing; from 16 s on it needs 117%."""
    crowded = fault("cpu_hog", "n1", size=0.57, duration="8s")
    overfull = fault("cpu_hog", "n1", "16s", size=0.2, duration="2s")
    assert watched([crowded])["lead_time_s"] is None
    assert watched([crowded, overfull])["lead_time_s"] == 5
    sudden = fault("cpu_hog", "n2", "30s", size=0.9, duration="2s")
    assert watched([crowded, overfull, sudden])["lead_time_s"] == (5 + 0) / 2
