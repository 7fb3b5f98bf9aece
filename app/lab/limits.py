"""What the lab takes on. One process plays every tab's run, so no run may hold up the others."""

import math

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
    """Raises InputError if a run is too large for the lab. A step is one monitor period."""
    period_ns, nodes, tasks = file.monitors.period_ns, count_nodes(file), count_tasks(file)
    steps = math.ceil(file.duration_ns / period_ns)
    random_faults = file.duration_ns / (file.faults.every_ns or math.inf)
    sizes = {
        "nodes": (nodes, 64),
        "cores on a node": (max(table.cores for table in file.node_tables), 64),
        "tasks": (tasks, 400),
        "levels of a task": (_most_levels(file), 20),
        "replicas of a task": (file.actions.max_replicas, 16),
        "monitor periods": (steps, 10_000),
        "readings": (steps * (nodes + tasks), 1_000_000),
        "seconds between readings": (period_ns / SECOND, 600),
        "jobs between readings": (projected_jobs(file, period_ns), 100_000),
        "changes of input between readings": (projected_events(file) / steps, 1000),
        "faults": (random_faults + len(file.faults.script), 500),
        "interventions": (len(file.interventions), INTERVENTIONS),
    }
    for what, (size, most) in sizes.items():
        if size > most:
            raise InputError(
                f"{name} has {round(size):,} {what}, and the lab takes {most:,}. Make it smaller, "
                "or use qosdx run."
            )


def _most_levels(file: ScenarioFile) -> int:
    drawn = len(file.taskset.level_costs) if file.taskset else 0
    return max([drawn, *(len(task.levels) for task in file.tasks)])
