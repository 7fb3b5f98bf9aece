"""What the lab takes on. One process plays every tab's run, so no run may hold up the others."""

import math
from collections.abc import Iterator

from qosdx.core.errors import InputError
from qosdx.core.units import SECOND
from qosdx.scenarios.files.limits import count_nodes, count_tasks, projected_events, projected_jobs
from qosdx.scenarios.files.schema import ScenarioFile

TABS = 40
UPLOAD_BYTES = 2**18  # fifty times the largest bundled scenario
INTERVENTIONS = 500  # in one run
EPISODES = range(20, 401)  # fewer leave causes without a test case
NEIGHBOURS = range(1, 100)
SEEDS = range(10**9)
LOAD_PCT = range(10, 301)
NOISE_PCT = range(101)
FAULT_SIZE = 100
DRAWN_JOBS = 5000  # in a Gantt chart


def check_size(file: ScenarioFile, name: str) -> None:
    """Raises InputError if a run is too large for the lab."""
    for what, size, most in _sizes(file):
        if size > most:
            raise InputError(
                f"{name} has {round(size):,} {what}, and the lab takes {most:,}. Make it smaller, "
                "or use qosdx run."
            )


def _sizes(file: ScenarioFile) -> Iterator[tuple[str, float, int]]:
    """One by one, since the later ones take long if the first are huge."""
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
    yield "jobs", projected_jobs(file, file.duration_ns), 20_000_000  # a worker repeats them all
    yield "changes of input between readings", projected_events(file) / steps, 1000
    yield "faults", random_faults + len(file.faults.script), 500
    yield "interventions", len(file.interventions), INTERVENTIONS


def _most_levels(file: ScenarioFile) -> int:
    drawn = len(file.taskset.level_costs) if file.taskset else 0
    return max([drawn, *(len(task.levels) for task in file.tasks)])
