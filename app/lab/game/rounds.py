"""Sets up a round of the game, which is one run in which the student is the manager.

The scenario is cut short so that the round has about ten questions. A bundled scenario that is
named after its fault gets a fault drawn at random, since its name would give the answer away.
"""

from dataclasses import replace
from typing import Any

from qosdx.core.streams import stream
from qosdx.core.units import SECOND, format_duration
from qosdx.lab import opening
from qosdx.lab.setups import YOU, Setup
from qosdx.scenarios import Scenario, Simulation, run
from qosdx.scenarios.files.scenario import bundled_names
from qosdx.scenarios.onlooker import Onlooker

FAULTS = 8  # A round is cut after this many faults, and each is asked about once.
_LEAST_STEPS = 60  # A round is never cut shorter, even if all of its faults begin at once.
_FAULT_NS = 70 * SECOND  # A drawn fault lasts as long as most `fault-*` scenarios' own faults.
_UNDERLOADS = ("lull", "departure")  # These raise no urgent alarm, so they bring no question.


def new_round(setup: Setup, seed: int, *, is_helped: bool) -> Setup:
    """Return the set-up of a round, which ends before its ninth fault where it can.

    Args:
        setup: The scenario to play, with the student's changes to it.
        seed: The seed of the round's load and faults.
        is_helped: Whether the planner fits the levels for the student.

    Raises:
        InputError: If the set-up is wrong.
    """
    settings = _unnamed_fault(setup.base, seed)
    whole = replace(
        setup, manager=YOU, seed=seed, faults=(), is_helped=is_helped, of_round=settings
    )
    scenario = whole.inputs().scenario
    starts_ns = Onlooker(Simulation(scenario, seed=seed)).fault_starts_ns()
    if len(starts_ns) <= FAULTS:
        return whole
    file = scenario.file
    period_ns = file.monitors.period_ns
    before_next_fault_ns = starts_ns[FAULTS] // period_ns * period_ns
    shortest_ns = file.warmup_ns + _LEAST_STEPS * period_ns
    end_ns = max(before_next_fault_ns, shortest_ns)
    cut = {"duration": format_duration(min(end_ns, file.duration_ns))}
    return replace(whole, of_round=settings | cut)


def _unnamed_fault(base: Scenario, seed: int) -> dict[str, Any]:
    """Return the settings that give a bundled `fault-*` scenario a fault drawn from the seed.

    Many faults do no harm where they happen to strike. So the causes are tried in a random order,
    until one loses utility in a run without a manager. Any other scenario gets no settings.
    """
    is_bundled = base.name in bundled_names() and base is opening.bundled(base.name, base.parts)
    if not (is_bundled and base.name.startswith("fault-")):
        return {}
    rng, scripted = stream(seed, "round"), base.file.faults.script[0]
    causes = [cause for cause in base.file.faults.causes if cause not in _UNDERLOADS]
    times = {"at": format_duration(scripted.at_ns), "duration": format_duration(_FAULT_NS)}
    for cause in rng.permutation(causes).tolist():
        settings = {"faults.script": [{"cause": cause, **times}]}
        losses = run(base.with_settings(settings), seed=seed, manager="none").losses
        if (losses["cause"] == cause).any():
            return settings
    return {}
