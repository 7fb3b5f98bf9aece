"""Loads and compiles all code that a run in the lab can need, before the first student comes.

One process plays the runs of all tabs, so every tab would freeze while it compiled or imported
anything. The warm-up prevents that by playing a few short runs that reach all such code.
"""

import gc
import warnings

from qosdx.core.compiling import load_no_more, switch_on
from qosdx.diagnosis import train
from qosdx.diagnosis.model import nearest_cases
from qosdx.lab import opening
from qosdx.lab.recording import Recording
from qosdx.lab.setups import Setup
from qosdx.lab.work import jobs
from qosdx.scenarios import Scenario, generate

# Between them, these scenarios have chains, each kind of monitors, and a fault that is probed.
_SCENARIOS = ("first-look", "fault-congested-link", "fault-runaway")
_UNTIL_A_STAGE_MOVES = {"duration": "200s"}
_EPISODES = 10  # This gives one training episode for each cause.


def warm_up(first: Scenario) -> None:
    """Play short runs with each kind of monitors and diagnoser, and then stop all compiling.

    Args:
        first: The scenario with which each tab begins. One step of it is played too.
    """
    switch_on()
    Recording(Setup.of(first), number=0).step()
    for name in _SCENARIOS:
        for monitors in "rich", "plain":
            _play(Setup(opening.bundled(name), "heuristic", monitors=monitors))
    _play(Setup(opening.bundled("first-look"), "first-fit"))
    _play(Setup(opening.bundled("air-defence"), "blind", of_round=_UNTIL_A_STAGE_MOVES))
    base = opening.bundled("first-look")
    with warnings.catch_warnings(action="ignore"):  # Training warns that it has too few episodes.
        snapshots = generate(base, _EPISODES)
        for method in jobs.METHODS:
            _play(Setup(base, "diagnosed", model=train(snapshots, method)))
    load_no_more()
    # The garbage collector is told to skip all that is loaded so far. Otherwise each full
    # collection would stall all pages while it searched the libraries' objects.
    gc.freeze()


def _play(setup: Setup) -> None:
    recording = Recording(setup, number=0)
    while not recording.result:
        recording.step()
    if recording.model:  # An alarm's dialog looks up the nearest cases of a kNN diagnoser.
        nearest_cases(recording.model, [0.0] * len(recording.model.features))
