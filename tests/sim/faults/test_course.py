"""Faults that ramp up and wobble."""

import numpy as np
import pytest
from builders import fault, scenario, task

from qosdx import Simulation, load_scenario, run
from qosdx.sim.effect import Effect


def cpu_pct(script, **settings):
    """Second by second, of a node whose one task takes 10%."""
    built = scenario([task(wcet="10ms")], "70s", settings=settings, faults={"script": [script]})
    return run(built).nodes_over_time.set_index("time_s")["cpu_pct"]


@pytest.mark.parametrize(("cause", "size"), [("surge", 5), ("heavy_input", 5), ("runaway", 4)])
def test_a_ramp_rises_evenly_to_the_full_size(cause, size):
    cpu = cpu_pct(fault(cause, "a", size=size, ramp="19s"))
    assert cpu[10] == pytest.approx(10)
    assert cpu[11.0:30.0].tolist() == pytest.approx(np.arange(12, 51, 2), abs=0.01)
    assert cpu[30.0:].tolist() == pytest.approx([50] * 41)


def test_a_wobble_has_its_amplitude_and_period_and_keeps_the_mean():
    script = fault("cpu_hog", "n1", size=0.4, wobble=0.25)
    cpu = cpu_pct(script, **{"faults.wobble_period": "20s"})[11.0:].to_numpy()
    assert (cpu.min(), cpu.mean(), cpu.max()) == pytest.approx((40, 50, 60), abs=0.15)
    assert cpu[:40] == pytest.approx(cpu[20:])


def test_no_wobble_stops_a_node_and_a_crash_or_a_leak_stays_whole():
    assert Effect(speed=0.1).at_strength(2).speed > 0
    assert Effect(down=True, leak_mb=8).at_strength(0.1) == Effect(down=True, leak_mb=8)


def test_half_of_the_faults_ramp_and_that_changes_no_other_draw():
    def injections(**settings):
        built = load_scenario("confusable-plain", {"duration": "5h", **settings})
        return Simulation(built)._run.injector.injections

    varied, steps = injections(), injections(**{"faults.ramp": "0s", "faults.wobble": 0})
    assert [(i.target, i.start_ns, i.size) for i in varied] == [
        (i.target, i.start_ns, i.size) for i in steps
    ]
    assert np.mean([each.course.ramp_ns > 0 for each in varied]) == pytest.approx(0.5, abs=0.08)
    assert np.mean([each.course.wobble for each in varied]) == pytest.approx(0.125, abs=0.015)
