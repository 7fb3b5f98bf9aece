"""How a run begins: as its scenario says, or as a training episode in the middle of things."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qosdx.core.streams import stream
from qosdx.scenarios.files.intervention_table import Intervention
from qosdx.scenarios.files.parts import FreshParts
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.wiring.fault_plan import FaultPlan
from qosdx.scenarios.wiring.layout import Layout, lay_out
from qosdx.sim.faults.fault import Injection
from qosdx.system.spec import TaskSpec

# In monitor periods: time for the manager to settle, and for a fault to show and be answered.
LEAD_IN, EPISODE_LENGTH = 15, 60
# An incident has so many readings before its fault, for what is usual, and so many after it. By
# then a probe has shown its result, and few faults have been cured.
BEFORE_INCIDENT, AFTER_INCIDENT = 30, 20
_MOVED, _LOWERED = 0.1, 0.2  # the chance that a task starts on another node, or at any level


class Start(NamedTuple):
    """All that is fixed before anything is simulated."""

    layout: Layout
    injections: list[Injection]
    shift_trace: Callable[[np.ndarray], np.ndarray] = np.asarray  # to where the run joins it
    interventions: tuple[Intervention, ...] = ()


Begin = Callable[[ScenarioFile, FreshParts, int], Start]  # the last is the seed


def usual_start(file: ScenarioFile, parts: FreshParts, seed: int) -> Start:
    """The scenario's own places, levels and faults."""
    layout = lay_out(file, seed)
    plan = FaultPlan(file.faults, parts, layout, seed)
    injections = [*plan.random(0, file.duration_ns), *plan.scripted(file.duration_ns)]
    return Start(layout, injections, interventions=file.interventions)


def episode_start(cause: str, file: ScenarioFile, parts: FreshParts, seed: int) -> Start:
    """Tasks are moved and lowered, and other faults live. After the lead-in, `cause` strikes."""
    return _in_the_middle(cause, file, parts, seed, LEAD_IN, LEAD_IN + EPISODE_LENGTH)


def incident_start(cause: str, file: ScenarioFile, parts: FreshParts, seed: int) -> Start:
    """The same, but the other faults are all older than the run. So only one target is right."""
    return _in_the_middle(cause, file, parts, seed, BEFORE_INCIDENT, others_until=0)


def _in_the_middle(
    cause: str, file: ScenarioFile, parts: FreshParts, seed: int, lead_in: int, others_until: int
) -> Start:
    """Return a start in which `cause` strikes. The two times count monitor periods."""
    layout, variation = lay_out(file, seed), stream(seed, "variation")
    tasks = [_varied(task, len(layout.nodes), variation) for task in layout.tasks]
    layout = replace(layout, tasks=tasks)

    plan, rng = FaultPlan(file.faults, parts, layout, seed), stream(seed, "injection")
    period_ns = file.monitors.period_ns
    injections = [plan.draw(rng, cause, lead_in * period_ns + int(rng.integers(period_ns)))]
    # Older faults are left out. One that lasts longer than the usual would have been cured by now.
    longest_ns = file.faults.duration_ns[1]
    for other in plan.random(-longest_ns, others_until * period_ns):
        start_ns = max(0, other.start_ns)
        left_ns = other.start_ns + other.duration_ns - start_ns
        if left_ns > 0:
            course = other.course._replace(head_start_ns=start_ns - other.start_ns)
            injections.append(replace(other, start_ns=start_ns, duration_ns=left_ns, course=course))

    def shift_trace(values: np.ndarray) -> np.ndarray:
        return np.roll(values, stream(seed, "trace").integers(len(values)), axis=0)

    return Start(layout, injections, shift_trace)


def _varied(task: TaskSpec, nodes: int, rng: np.random.Generator) -> TaskSpec:
    node, level = int(rng.integers(nodes)), int(rng.integers(len(task.levels)))
    moved = rng.random() < _MOVED and node not in task.nodes and not task.pinned
    return replace(
        task,
        nodes=(node, *task.nodes[1:]) if moved else task.nodes,
        level=level if rng.random() < _LOWERED else task.level,
        arrive_ns=0,
        leave_ns=None,
    )
