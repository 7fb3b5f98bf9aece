"""A simulator of a QoS-aware real-time resource manager that diagnoses its own problems.

A *scenario* describes a cluster, its tasks and the faults that strike them. A *manager* keeps the
tasks on time, by moving them, restarting them or lowering their quality of service (QoS). It is
scored by the *utility* that it loses: a job earns some if it is on time, and more at a higher
level.

Start with `load_scenario`. Then `check` analyses a scenario without simulating it, `run` simulates
it once, and `Simulation` steps through a run. `compare` and `sweep` set managers against each
other, `generate` makes training data, and `benchmark` judges diagnosers. docs/guides/python.md is
the guide.

Examples:
    >>> import qosdx
    >>> scenario = qosdx.load_scenario("first-look", {"duration": "20s"})
    >>> qosdx.run(scenario, manager="none")
    <Result first-look, none, seed 0: 10.23% utility lost>
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qosdx.core.errors import InputError
    from qosdx.plots.chains import plot_chains, plot_graphs
    from qosdx.plots.gantt import plot_gantt
    from qosdx.plots.timeline import plot_timeline
    from qosdx.reports.run import save_run
    from qosdx.scenarios import (
        Benchmark,
        Comparison,
        Event,
        Result,
        Scenario,
        Simulation,
        SuiteResult,
        Sweep,
        benchmark,
        check,
        check_chains,
        check_many,
        compare,
        generate,
        generate_incidents,
        load_run,
        load_scenario,
        run,
        run_suite,
        sweep,
    )

__version__ = "0.3.0"
__all__ = [
    "Benchmark",
    "Comparison",
    "Event",
    "InputError",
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
    "plot_chains",
    "plot_gantt",
    "plot_graphs",
    "plot_timeline",
    "run",
    "run_suite",
    "save_run",
    "sweep",
]

# Each public name is imported on its first use, so that the command line starts at once. These are
# the modules of the names that do not come from `qosdx.scenarios`.
_HOMES = {
    "InputError": "qosdx.core.errors",
    "plot_chains": "qosdx.plots.chains",
    "plot_graphs": "qosdx.plots.chains",
    "plot_gantt": "qosdx.plots.gantt",
    "plot_timeline": "qosdx.plots.timeline",
    "save_run": "qosdx.reports.run",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'qosdx' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "qosdx.scenarios")), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
