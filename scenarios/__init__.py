"""Scenarios, the wiring of a run, and experiments over many runs."""

from qosdx.scenarios.comparison import Comparison, compare
from qosdx.scenarios.episodes import generate
from qosdx.scenarios.result import Result
from qosdx.scenarios.run_folder import load_run
from qosdx.scenarios.running import run
from qosdx.scenarios.scenario import Scenario, load_scenario
from qosdx.scenarios.simulation import Simulation
from qosdx.scenarios.sweeps import Sweep, sweep
from qosdx.scenarios.verdicts import check

__all__ = [
    "Comparison",
    "Result",
    "Scenario",
    "Simulation",
    "Sweep",
    "check",
    "compare",
    "generate",
    "load_run",
    "load_scenario",
    "run",
    "sweep",
]
