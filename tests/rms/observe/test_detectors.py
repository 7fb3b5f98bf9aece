"""When alarms are raised, and how the characterization steers that."""

from types import SimpleNamespace

import numpy as np
import pytest
from builders import LEVELS, fault, scenario, task
from scipy import stats

from qosdx import Simulation, run
from qosdx.rms.observe.detectors import DETECTORS
from qosdx.rms.repository import PastLoads
from qosdx.rms.settings import Management


def margin_after(name, cpu):
    detector, changes = DETECTORS[name](), np.diff(cpu, prepend=cpu[0])
    known = SimpleNamespace(nodes=[0], history=[], monitoring=SimpleNamespace(period_ns=10**9))
    for level, change in zip(cpu, changes, strict=True):
        known.history.append(
            PastLoads(*np.array([[level], [level]]), np.array([[change], [0]]), np.zeros(1))
        )
        margins = detector.margins(known, Management())
    return margins[0, 0]


@pytest.mark.parametrize(
    ("name", "safety", "spread"),
    [
        ("mad", 2.5, stats.median_abs_deviation),
        ("iqr", 1.5, lambda cpu: sorted(cpu)[22] - sorted(cpu)[7]),
    ],
)
def test_an_adaptive_threshold_is_one_less_safety_times_spread(name, safety, spread):
    cpu = np.random.default_rng(0).normal(0.6, 0.1, 50)
    assert 0.95 - margin_after(name, cpu) == pytest.approx(1 - safety * spread(cpu[-30:]))


@pytest.mark.parametrize(("readings", "ranks"), [(12, (3, 10)), (13, (4, 11)), (17, (5, 14))])
def test_iqr_takes_cloudsims_ranks_with_halves_rounded_up(readings, ranks):
    cpu = np.arange(1, readings + 1) ** 2 / 1000
    low, high = (rank**2 / 1000 for rank in ranks)
    assert 0.95 - margin_after("iqr", cpu) == pytest.approx(1 - 1.5 * (high - low))


@pytest.mark.parametrize("name", ["trend", "holt"])
def test_a_forecast_extends_a_ramp_but_not_a_jump(name):
    assert margin_after(name, np.arange(100) * 0.005) == pytest.approx(0.05, rel=0.01)
    assert margin_after(name, np.r_[[0.3] * 50, [0.8] * 5]) < 0.03


def ramp(detector, policy="blind", **settings):
    workload = {"daily": 0.6, "day": "120s", "peak": "60s"}
    settings = {f"manager.{key}": value for key, value in settings.items()}
    settings["manager.detector"] = detector
    return run(
        scenario([task(count=4, levels=LEVELS)], "60s", 1, policy, settings, workload=workload)
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["trend", "holt"])
def test_a_forecast_alarm_comes_early_and_is_diagnosed_like_any_other(name):
    def first_alarm_s(result):
        return result.alarms[~result.alarms["kind"].isin(["underload", "degraded", "slack"])][
            "time_s"
        ].min()

    lead_s = first_alarm_s(ramp("threshold", dry_run=True)) - first_alarm_s(
        ramp(name, dry_run=True)
    )
    assert 3 <= lead_s <= 10
    result = ramp(name, "oracle")
    assert set(result.alarms.query("kind == 'forecast'")["diagnosis"]) == {"healthy"}
    assert result.totals["deadline_misses"] == 0


def test_a_crash_is_noticed_after_two_missed_heartbeats():
    built = scenario([task()], "20s", 2, "blind", faults={"script": [fault("crash", "n1", "9.5s")]})
    assert run(built).alarms.query("kind == 'heartbeat'")["time_s"].tolist() == [11]


def fleet(settings, noisy="40ms"):
    """A node with a cycle, one with noise, a steady idle one and a steady busy one."""
    cycle = {"daily": 0.6, "day": "60s", "peak": "0s"}
    noise = {"drift": 0.25, "drift_time": "100ms", "update": "1s"}
    tasks = [
        task("cycle", wcet="45ms", node="n1", workload=cycle),
        task("noise", wcet=noisy, node="n2", workload=noise),
        task("idle", wcet="5ms", node="n3"),
        task("busy", wcet="60ms", node="n4"),
    ]
    windows = {"manager.sample": "1s", "manager.window": "60s"}
    return run(scenario(tasks, "240s", 4, "blind", windows | settings))


def test_the_nodes_are_characterized_as_the_run_goes():
    classes = fleet({"manager.dry_run": True}).node_classes.groupby("window")["class"].agg(list)
    assert classes.tolist() == [["deterministic", "random", "negligible", "negligible"]] * 4


@pytest.mark.slow
def test_steering_smooths_a_random_node():
    def alarms(steer):
        found = fleet(
            {"manager.dry_run": True, "manager.detector": "holt", "manager.steer": steer}, "65ms"
        )
        return len(
            found.alarms.query("time_s > 60 and node == 'n2' and kind in ['forecast', 'overload']")
        )

    assert alarms(True) < alarms(False) / 2


def test_steering_consolidates_only_a_negligible_node_whose_load_is_low():
    actions = fleet({"manager.steer": True, "manager.watt_value": 0.01}).actions
    first = actions.query("action == 'sleep'").iloc[0]
    assert (first["source"], first["time_s"] >= 60) == ("n3", True)
    assert "n4" not in set(actions.query("action == 'sleep'")["source"])


@pytest.mark.slow
@pytest.mark.parametrize("steer", [True, False])
def test_a_change_signal_starts_the_detector_afresh_if_it_steers(steer):
    born_at = []

    def detector():
        born_at.append(simulation.time_s if born_at else 0)
        return DETECTORS["threshold"]()

    swings = [
        fault("global_surge", at=f"{t}s", duration="15s", size=2) for t in range(300, 390, 30)
    ]
    noise = {"drift": 0.05, "drift_time": "100ms", "update": "1s"}
    settings = {"manager.sample": "1s", "manager.window": "30s", "manager.steer": steer}
    built = scenario(
        [task(count=8)], "390s", 8, "blind", settings, workload=noise, faults={"script": swings}
    )
    simulation = Simulation(built, detector=detector)
    windows = simulation.finish().windows
    signals_s = (windows.query("change != ''")["start_s"] + 30).tolist()
    assert signals_s
    assert born_at == [0, *(signals_s if steer else [])]
