"""The true cause of an alarm."""

import pytest
from builders import Idle, fault, scenario, task

from qosdx import Simulation


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ([fault("cpu_hog", "n1", size=0.04)], "healthy"),
        ([fault("cpu_hog", "n1", size=0.06)], "cpu_hog"),
        ([fault("cpu_hog", "n2", size=0.5)], "healthy"),
        ([fault("cpu_hog", "n1", size=0.3), fault("surge", "a", size=2)], "cpu_hog"),
        ([fault("cpu_hog", "n1", size=0.3), fault("surge", "a", size=3)], "surge"),
        ([fault("global_surge", size=2), fault("lull", size=0.5)], "healthy"),
        ([fault("crash", "n1"), fault("surge", "a", size=6)], "crash"),
    ],
)
def test_the_label_is_the_fault_that_accounts_for_most_of_the_nodes_departure(script, cause):
    built = scenario(
        [task(node="n1")],
        "20s",
        2,
        settings={"manager.review": "1s", "manager.underload": 1},
        faults={"script": script},
    )
    alarms = Simulation(built, manager=Idle()).finish().alarms
    assert alarms.query("node == 'n1'")["cause"].iloc[-1] == cause
