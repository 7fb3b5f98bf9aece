"""The slow noise in job costs that the tasks of a node share."""

import numpy as np
import pytest
from builders import scenario, task

from qosdx import run

pytestmark = pytest.mark.usefixtures("compiled")


def cpu_of_tasks(**cluster):
    """Return each period's CPU of a and b, which share a node, and of c, which has its own."""
    tasks = [task(name, "20ms", "2ms", node=node) for name, node in ("an", "bn", "cm")]
    nodes = [{"name": name, **cluster} for name in "nm"]
    readings = run(scenario(tasks, "3000s", nodes), readings=True).readings.query("task != ''")
    return readings.pivot_table("cpu_pct", "time_s", "task")


@pytest.mark.slow
def test_it_is_off_by_default():
    assert cpu_of_tasks().to_numpy() == pytest.approx(10)


@pytest.mark.slow
def test_it_has_its_declared_size_and_memory_and_is_shared_within_a_node_alone():
    cpu = cpu_of_tasks(cost_noise=0.2, cost_noise_time="10s")
    logs = np.log(cpu)
    assert cpu["a"].mean() == pytest.approx(10, rel=0.05)
    assert logs["a"].std() == pytest.approx(0.2, rel=0.12)
    assert logs["a"].autocorr(10) == pytest.approx(1 / np.e, abs=0.12)
    assert logs["a"].corr(logs["b"]) > 0.99
    assert abs(logs["a"].corr(logs["c"])) < 0.2
