"""Scenarios, the wiring of a run, and experiments over many runs."""

from qosdx.scenarios.episodes import generate
from qosdx.scenarios.result import Result
from qosdx.scenarios.running import run
from qosdx.scenarios.scenario import Scenario, load_scenario
from qosdx.scenarios.simulation import Simulation

__all__ = ["Result", "Scenario", "Simulation", "generate", "load_scenario", "run"]
