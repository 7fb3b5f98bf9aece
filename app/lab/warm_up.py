"""Loads all code that a page's run can need, before the first student comes.

One process plays every tab's run, so all tabs would freeze while it compiled or imported anything.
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

# Between them, these have chains, each kind of monitors, and a fault that calls for a probe.
_SCENARIOS = ("first-look", "fault-congested-link", "fault-runaway")
_UNTIL_A_STAGE_MOVES = {"duration": "200s"}
_EPISODES = 10  # This is one for each cause.


def warm_up(first: Scenario) -> None:
    """Play short runs with each kind of monitors and diagnoser, and start one of `first`."""
    switch_on()
    Recording(Setup.of(first), number=0).step()
    for name in _SCENARIOS:
        for monitors in "rich", "plain":
            _play(Setup(opening.bundled(name), "heuristic", monitors=monitors))
    _play(Setup(opening.bundled("first-look"), "first-fit"))
    _play(Setup(opening.bundled("air-defence"), "blind", of_round=_UNTIL_A_STAGE_MOVES))
    base = opening.bundled("first-look")
    with warnings.catch_warnings(action="ignore"):  # They say that so few episodes teach little.
        snapshots = generate(base, _EPISODES)
        for method in jobs.METHODS:
            _play(Setup(base, "diagnosed", model=train(snapshots, method)))
    load_no_more()
    gc.freeze()  # Otherwise each full collection would stall all pages, to search the libraries.


def _play(setup: Setup) -> None:
    recording = Recording(setup, number=0)
    while not recording.result:
        recording.step()
    if recording.model:  # An alarm's dialog asks this of a kNN.
        nearest_cases(recording.model, [0.0] * len(recording.model.features))
