"""Scenarios, the runs that are made from them, and experiments over many runs.

`files` reads and validates a scenario, `wiring` connects the parts of one run, and `results` turns
that run into tables. `Simulation` and `check` build on those, and `experiments` and `suite` on them
in turn. Users import the names below from `qosdx` itself.
"""

from qosdx.scenarios.experiments.acceptance import check_many
from qosdx.scenarios.experiments.benchmarking import Benchmark, benchmark
from qosdx.scenarios.experiments.comparison import Comparison, compare
from qosdx.scenarios.experiments.episodes import generate, generate_incidents
from qosdx.scenarios.experiments.running import run
from qosdx.scenarios.experiments.sweeps import Sweep, sweep
from qosdx.scenarios.files.scenario import Scenario, load_scenario
from qosdx.scenarios.results.feed import Event
from qosdx.scenarios.results.result import Result
from qosdx.scenarios.results.run_folder import load_run
from qosdx.scenarios.schedulability import check, check_chains
from qosdx.scenarios.simulation import Simulation
from qosdx.scenarios.suite.result import SuiteResult
from qosdx.scenarios.suite.running import run_suite

__all__ = [
    "Benchmark",
    "Comparison",
    "Event",
    "Result",
    "Scenario",
    "Simulation",
    "SuiteResult",
    "Sweep",
    "benchmark",
    "check",
    "check_chains",
    "check_many",
    "compare",
    "generate",
    "generate_incidents",
    "load_run",
    "load_scenario",
    "run",
    "run_suite",
    "sweep",
]
