"""The limits on what the lab accepts from a page.

One process plays the runs of all browser tabs, so no run may be large enough to hold up the others.
"""

import math
from collections.abc import Iterator

from qosdx.core.errors import InputError
from qosdx.core.units import SECOND
from qosdx.scenarios.files.limits import count_nodes, count_tasks, projected_events, projected_jobs
from qosdx.scenarios.files.schema import ScenarioFile

TABS = 40  # The lab keeps the sessions of at most this many browser tabs.
UPLOAD_BYTES = 2**18  # This is fifty times the size of the largest bundled scenario.
INTERVENTIONS = 500  # One run takes at most this many faults and actions by hand.
EPISODES = range(20, 401)  # Training on fewer episodes would leave some causes without a test case.
NEIGHBOURS = range(1, 100)  # These are the values of k for a k-nearest-neighbour diagnoser.
SEEDS = range(10**9)
LOAD_PCT = range(10, 301)
NOISE_PCT = range(101)
FAULT_SIZE = 100  # This is the largest size of an injected fault, in the fault's own unit.
DRAWN_JOBS = 5000  # A Gantt chart shows about this many jobs at most.


def check_size(file: ScenarioFile, name: str) -> None:
    """Check that a scenario is small enough for the lab.

    Args:
        file: The scenario's tables.
        name: What the error's message calls the scenario.

    Raises:
        InputError: If the scenario exceeds a limit. The message names the first such limit.
    """
    for what, size, most in _sizes(file):
        if size > most:
            problem = f"{name} has {round(size):,} {what}, and the lab takes {most:,}."
            raise InputError(f"{problem} Make it smaller, or use qosdx run.")


def _sizes(file: ScenarioFile) -> Iterator[tuple[str, float, int]]:
    """Measure a scenario, one size at a time.

    The caller stops at the first size that is too large. That matters because the later sizes take
    long to work out if the earlier ones are huge.

    Yields:
        What is counted, the scenario's count, and the most that the lab takes.
    """
    period_ns, nodes, tasks = file.monitors.period_ns, count_nodes(file), count_tasks(file)
    steps = math.ceil(file.duration_ns / period_ns)
    random_faults = file.duration_ns / (file.faults.every_ns or math.inf)
    yield "nodes", nodes, 64
    yield "cores on a node", max(table.cores for table in file.node_tables), 64
    yield "tasks", tasks, 400
    yield "levels of a task", _most_levels(file), 20
    yield "replicas of a task", file.most_replicas, 16
    yield "monitor periods", steps, 10_000
    yield "readings", steps * (nodes + tasks), 1_000_000
    yield "seconds between readings", period_ns / SECOND, 600
    yield "jobs between readings", projected_jobs(file, period_ns), 100_000
    # All jobs of a run count too, because a worker repeats the whole run, as for a download.
    yield "jobs", projected_jobs(file, file.duration_ns), 20_000_000
    yield "changes of input between readings", projected_events(file) / steps, 1000
    yield "faults", random_faults + len(file.faults.script), 500
    yield "interventions", len(file.interventions), INTERVENTIONS


def _most_levels(file: ScenarioFile) -> int:
    """Return the largest number of levels of any task, whether it is listed or drawn at random."""
    drawn = len(file.taskset.level_costs) if file.taskset else 0
    return max([drawn, *(len(task.levels) for task in file.tasks)])
