"""The ways in which a run can begin: as its scenario says, or as a short run for training.

An *episode* is a short run around one injected fault, which yields labelled snapshots. It starts as
if in the middle of a long run: some tasks are moved or at other levels, and other faults are live.
An *incident* is such a run too, but yields raw series, and no second fault begins in it.
"""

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

# An episode gives the manager `LEAD_IN` monitor periods to settle, and then gives the fault
# `EPISODE_LENGTH` periods to show and to be answered.
LEAD_IN, EPISODE_LENGTH = 15, 60
# An incident has `BEFORE_INCIDENT` readings before its fault, which show what is normal, and
# `AFTER_INCIDENT` after it. By then a probe (a test by lowering the suspect's level) has shown its
# result, and few faults have been cured.
BEFORE_INCIDENT, AFTER_INCIDENT = 30, 20
# These are the probabilities that a task starts on a random node, and at a random level.
_MOVED, _LOWERED = 0.1, 0.2


class Start(NamedTuple):
    """All that is fixed before anything is simulated.

    Attributes:
        layout: The nodes, and the tasks at their initial places and levels.
        injections: The faults that will strike.
        shift_trace: Rotates a trace of real load to the point at which the run joins it.
        interventions: The faults and actions by hand that the scenario plans.
    """

    layout: Layout
    injections: list[Injection]
    shift_trace: Callable[[np.ndarray], np.ndarray] = np.asarray
    interventions: tuple[Intervention, ...] = ()


# A function of this type makes a run's start from its scenario, its parts and its seed.
Begin = Callable[[ScenarioFile, FreshParts, int], Start]


def usual_start(file: ScenarioFile, parts: FreshParts, seed: int) -> Start:
    """Return the start of an ordinary run, with the scenario's own places, levels and faults."""
    layout = lay_out(file, seed)
    plan = FaultPlan(file.faults, parts, layout, seed)
    injections = [*plan.random(0, file.duration_ns), *plan.scripted(file.duration_ns)]
    return Start(layout, injections, interventions=file.interventions)


def episode_start(cause: str, file: ScenarioFile, parts: FreshParts, seed: int) -> Start:
    """Return the start of an episode, in which a fault of `cause` strikes after the lead-in."""
    return _in_the_middle(cause, file, parts, seed, LEAD_IN, LEAD_IN + EPISODE_LENGTH)


def incident_start(cause: str, file: ScenarioFile, parts: FreshParts, seed: int) -> Start:
    """Return the start of an incident, in which a fault of `cause` is the only one to begin.

    All other faults are older than the run, so only one target is the right answer.
    """
    return _in_the_middle(cause, file, parts, seed, BEFORE_INCIDENT, others_until=0)


def _in_the_middle(
    cause: str, file: ScenarioFile, parts: FreshParts, seed: int, lead_in: int, others_until: int
) -> Start:
    """Return a start that looks like the middle of a long run, and injects one fault.

    Args:
        cause: The cause of the injected fault.
        file: The scenario.
        parts: The run's parts, in which the faults are looked up.
        seed: The run's seed.
        lead_in: The monitor periods before the one in which the fault strikes.
        others_until: The monitor periods during which random faults go on beginning.
    """
    layout, variation = lay_out(file, seed), stream(seed, "variation")
    tasks = [_varied(task, len(layout.nodes), variation) for task in layout.tasks]
    layout = replace(layout, tasks=tasks)

    plan, rng = FaultPlan(file.faults, parts, layout, seed), stream(seed, "injection")
    period_ns = file.monitors.period_ns
    strikes_ns = lead_in * period_ns + int(rng.integers(period_ns))
    injections = [plan.draw(rng, cause, strikes_ns)]
    # Random faults are drawn from the longest usual duration before the run. An older one could
    # only be live if its cause lasts longer than usual, and a manager would have cured it by now.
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
    """Return a task that is present throughout, and perhaps on another node or level."""
    node = int(rng.integers(nodes))
    level = int(rng.integers(len(task.levels)))
    moved = rng.random() < _MOVED and node not in task.nodes and not task.pinned
    return replace(
        task,
        nodes=(node, *task.nodes[1:]) if moved else task.nodes,
        level=level if rng.random() < _LOWERED else task.level,
        arrive_ns=0,
        leave_ns=None,
    )
