"""What the manager makes of its readings, against values worked out by hand."""

import numpy as np
import pytest
from builders import fault, repository_at, scenario, task, worked_example

from qosdx.rms.estimates.smoother import Smoother, smooth


def smoothed(readings, memory=3):
    smoother, values = Smoother.starting(np.array([1.0]), np.array([float(memory)])), []
    for reading in readings:
        smoother.reading[0], smoother.sigma[0] = reading, 0.1
        smooth(smoother)
        values.append(smoother.value[0])
    return values


def test_a_mean_takes_in_ever_less_of_each_reading_up_to_its_memory():
    assert smoothed([1.2, 1.4, 0.9]) == pytest.approx([1.1, 1.2, 1.1])


def test_a_jump_of_over_four_standard_errors_starts_the_mean_afresh():
    assert smoothed([1.39]) == pytest.approx([1.195])
    assert smoothed([1.41, 1.61]) == pytest.approx([1.41, 1.51])


def test_a_lost_reading_changes_nothing():
    assert smoothed([np.nan, 1.2]) == pytest.approx([1, 1.1])


ALL_AT_ONCE = [
    fault("surge", "a", size=1.5),
    fault("heavy_input", "b", size=2),
    fault("runaway", "c", size=0.5),
    fault("memory_leak", "a", size=0.01),
    fault("cpu_hog", "n1", size=0.1),
    fault("throttle", "n1", size=0.8),
]


def test_six_faults_on_one_node_are_told_apart():
    known = repository_at("50.5s", worked_example(ALL_AT_ONCE, duration="60s"))
    seen = known.estimates
    assert seen.input[:3] == pytest.approx([1.5, 1, 1])
    assert seen.item_cost[:3] == pytest.approx([1, 2, 1], abs=0.01)
    assert seen.spin_cpu[:3] == pytest.approx([0, 0, 0.05])
    assert seen.leak_mb[:3] == pytest.approx([390, 0, 0])
    assert seen.slowness == pytest.approx([1.25, 1], abs=0.01)
    assert seen.foreign_cpu == pytest.approx([0.1, 0])
    assert known.cpu == pytest.approx([(0.3 + 0.2 + 0.1) * 1.25 + 0.05 + 0.1, 0.2], abs=0.005)
    assert (known.work[1], known.slowness(0)) == pytest.approx((2, 1.25), abs=0.01)
    assert known.memory == pytest.approx([0.59, 0])


def test_a_leak_is_extended_as_if_it_were_ten_readings_older():
    """200 MB in 20 readings, taken as 30, so that a first sight is not extended wildly."""
    built = worked_example([fault("memory_leak", "a", size=0.01)], duration="40s")
    assert repository_at("31.5s", built).estimates.leak_mb_after(15 * 10**9)[0] == pytest.approx(
        300
    )


def test_noise_is_averaged_and_not_taken_for_waste():
    """A reading errs by 10%, so a mean of several errs by well under that."""
    known = repository_at("99.5s", worked_example(duration="100s", **{"monitors.noise": 0.1}))
    assert 0 < np.sqrt(np.mean((known.estimates.work - 1) ** 2)) < 0.06
    for waste in known.estimates.spin_cpu, known.estimates.leak_mb, known.estimates.foreign_cpu:
        assert not waste.any()


def test_an_empty_nodes_slowness_is_forgotten_in_two_minutes_to_one_part_in_e():
    leaving = {f"tasks.{name}.leave": "20s" for name in "abc"}
    built = worked_example([fault("throttle", "n1", size=0.5)], duration="150s", **leaving)
    slowness = repository_at("140.5s", built).estimates.slowness[0]
    assert slowness == pytest.approx(1 + np.exp(-1), abs=0.01)


def test_a_restart_makes_the_old_processs_waste_forgotten():
    known = repository_at("13.5s", worked_example(ALL_AT_ONCE))
    known.note_restart(0)
    assert (known.estimates.leak_mb[0], known.memory[0]) == (0, 0.2)
    assert known.estimates.spin_cpu[2] == pytest.approx(0.05)
    known.note_restart(2)
    assert known.estimates.spin_cpu[2] == 0


def test_the_memory_of_a_steady_input_grows_until_little_noise_is_left():
    """Its first memory, of 3 readings, would leave 10% / sqrt(5), or 4.5%."""
    tasks = [task(count=40, period="1s", wcet="10ms")]
    known = repository_at("199.5s", scenario(tasks, "200s", monitors={"noise": 0.1}))
    assert np.sqrt(np.mean((known.estimates.input - 1) ** 2)) < 0.03
