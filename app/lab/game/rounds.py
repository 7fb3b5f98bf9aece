"""A round of the game: a scenario that is cut to about ten questions, and gives no answer away."""

from dataclasses import replace
from typing import Any

from qosdx.core.streams import stream
from qosdx.core.units import format_duration
from qosdx.lab.setups import YOU, Setup
from qosdx.scenarios import Simulation
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.onlooker import Onlooker

FAULTS = 8  # A round has at most so many, and each is asked about once.
_LEAST_STEPS = 60  # A round is never cut shorter, even if all of its faults begin at once.
_UNDERLOADS = ("lull", "departure")  # These raise no urgent alarm, so they bring no question.


def new_round(setup: Setup, seed: int, *, is_helped: bool) -> Setup:
    """Return the set-up of a round on this one's scenario. Raises InputError if there is none."""
    settings = _unnamed_faults(setup.base.name, setup.base.file, seed)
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


def _unnamed_faults(name: str, file: ScenarioFile, seed: int) -> dict[str, Any]:
    """Return settings that draw a script's faults anew, if the scenario is named after one."""
    script = file.faults.script
    if not any(each.cause in name.replace("-", "_") for each in script):
        return {}
    causes = [
        cause for cause in file.faults.causes if cause not in _UNDERLOADS
    ] or file.faults.causes
    rng = stream(seed, "round")
    drawn = [
        {
            "cause": causes[rng.integers(len(causes))],
            "at": format_duration(each.at_ns),
            "duration": format_duration(each.duration_ns or file.duration_ns),
        }
        for each in script
    ]
    return {"faults.script": drawn}
