"""A round of the game: a scenario that is cut to about ten questions, and gives no answer away."""

from dataclasses import replace
from typing import Any

from qosdx.core.streams import stream
from qosdx.core.units import SECOND, format_duration
from qosdx.lab import opening
from qosdx.lab.setups import YOU, Setup
from qosdx.scenarios import Scenario, Simulation, run
from qosdx.scenarios.files.scenario import bundled_names
from qosdx.scenarios.onlooker import Onlooker

FAULTS = 8  # A round has at most so many, and each is asked about once.
_LEAST_STEPS = 60  # A round is never cut shorter, even if all of its faults begin at once.
_FAULT_NS = 70 * SECOND  # A drawn fault lasts as long as most of those that it replaces.
_UNDERLOADS = ("lull", "departure")  # These raise no urgent alarm, so they bring no question.


def new_round(setup: Setup, seed: int, *, is_helped: bool) -> Setup:
    """Return the set-up of a round on this one's scenario. Raises InputError if there is none."""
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
    end_ns = max(
        starts_ns[FAULTS] // period_ns * period_ns, file.warmup_ns + _LEAST_STEPS * period_ns
    )
    cut = {"duration": format_duration(min(end_ns, file.duration_ns))}
    return replace(whole, of_round=settings | cut)


def _unnamed_fault(base: Scenario, seed: int) -> dict[str, Any]:
    """Return settings that draw another fault for a bundled scenario which is named after its own.

    Many faults do no harm where they happen to strike, so it draws until one does.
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
