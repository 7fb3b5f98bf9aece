"""An alarm's answer gets the credit only for trouble that it has ended."""

import pytest
from builders import fault, scenario, task

from qosdx import Simulation
from qosdx.live.narrator import Narrator
from qosdx.rms import Action, Plan

LEVELS = [
    {"wcet": "10ms", "utility": 0.5},
    {"wcet": "30ms", "utility": 0.8},
    {"wcet": "40ms", "utility": 1},
]


def first_outcome(levels, lasting="40s", **settings):
    """A surge triples a task's 40%, and the manager answers its alarms with these levels."""
    answers = iter(levels)

    class Scripted:
        def plan(self, repository, alarm, first):
            level = next(answers, None) if alarm.urgent else None
            return Plan() if level is None else Plan((Action("lower_qos", 0, level=level),))

    tasks = [{**task(), "wcet": None, "levels": LEVELS}]
    script = {"faults.script": [fault("surge", "a", at="2s", size=4, duration=lasting)]}
    simulation = Simulation(scenario(tasks, "30s", settings=script | settings), manager=Scripted())
    narrator = Narrator(simulation)
    simulation.finish()
    narrator.update()
    return narrator.stories[0].outcome


@pytest.mark.parametrize(
    ("levels", "keys", "outcome"),
    [
        ([0], {}, "It worked: 2 s later"),
        ([1, 0], {}, "It took more actions, from "),
        ([1], {"lasting": "6s"}, "It lasted until the fault ended by itself"),
        ([0], {"lasting": "6s", "actions.failure": 1}, "It lasted until the fault ended by itself"),
        ([1], {}, "Not solved"),
    ],
)
def test_the_end_of_the_trouble_is_put_down_to_what_ended_it(levels, keys, outcome):
    assert first_outcome(levels, **keys).startswith(outcome)
