"""The utility that any manager must lose: a lower bound, by linear programming.

The bound's manager knows every load, pools all nodes that are up, and acts for free and at once.
It mixes levels, drops any share of a task's jobs, and has memory without end. What is left is one
constraint, the cluster's CPU, so the greedy solution is the exact one. A chain costs it nothing,
and is lost only while the node of a pinned stage is down.
"""

import numpy as np

from qosdx.core.units import SECOND
from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.wiring.run import Options, Run
from qosdx.sim.cluster import Cluster
from qosdx.sim.effect import combine
from qosdx.sim.engine.chain import Chain
from qosdx.sim.engine.kernel.records import COST_BLOCK
from qosdx.sim.engine.node import MOST_STOLEN
from qosdx.sim.engine.task import Task
from qosdx.sim.faults.fault import Injection
from qosdx.sim.spec import TaskSpec

_STEP_NS = SECOND  # between samples of the true load: drift and ramps move no faster
_MOST_STEPS = 10_000  # a longer run is sampled more coarsely
_POOLED_DEADLINES = 2  # work can wait up to its deadline, so CPU is pooled over this many
_COSTED_BLOCKS = 4  # of jobs: their mean cost is within 2% even if costs are exponential


def least_loss_pct(scenario: Scenario, seed: int) -> float:
    """What `utility_lost_pct` is at least, under the inputs and faults of this seed."""
    file, run = scenario.file, Run(scenario, Options(seed, "none"))
    cluster, span_ns = run.cluster, file.duration_ns - file.warmup_ns
    periodic = [task for task in cluster.tasks if task.spec.releases_ns is None]  # others are free
    tasks = [task for task in periodic if task.spec.chain is None]
    chains = [chain for chain in cluster.chains if chain.stages[0].spec.releases_ns is None]
    ways = [ways_down(task.spec) for task in tasks]
    owner = np.repeat(np.arange(len(tasks)), [len(own) for own in ways])
    cpu, utility = np.reshape([step for own in ways for step in own], (-1, 2)).T
    cpu = cpu * np.array([_mean_cost(task) for task in tasks])[owner]

    steps = min(_MOST_STEPS, -(-span_ns // _STEP_NS))
    step_ns = span_ns / steps
    longest_ns = max((level.deadline_ns for task in tasks for level in task.spec.levels), default=1)
    pooled = int(np.ceil(_POOLED_DEADLINES * longest_ns / step_ns))
    lost_ns = 0.0
    for first in range(0, steps, pooled):
        needs, earnings, capacity = [], [], 0.0
        for step in range(first, min(first + pooled, steps)):
            run.advance(file.warmup_ns + round((step + 0.5) * step_ns))
            needs.append(cpu * np.array([_work(task) for task in tasks])[owner])
            earnings.append(utility)
            capacity += _capacity(cluster)
            lost_ns += step_ns * sum(_cut_off(chain, cluster) for chain in chains)
        lost_ns += step_ns * shed(np.concatenate(needs), np.concatenate(earnings), capacity)
    run.end()
    best_ns = sum(row.best_utility_ns for row in cluster.tables.rows.tasks)  # the chains' too
    return min(100.0, 100 * lost_ns / best_ns) if best_ns else 0.0


def ways_down(spec: TaskSpec) -> list[tuple[float, float]]:
    """The (CPU, utility) given up at each step from its top level to nothing, the cheapest first.

    These are the edges of the concave hull: a level below it is beaten by a mix of two others.
    """
    points = [(0.0, 0.0), *((level.cpu, spec.weight * level.utility) for level in spec.levels)]
    steps, (cpu, utility) = [], points[-1]
    while cpu > 0:
        _, lower_cpu, lower_utility = min(
            ((utility - u) / (cpu - c), c, u) for c, u in points if c < cpu
        )
        steps.append((cpu - lower_cpu, utility - lower_utility))
        cpu, utility = lower_cpu, lower_utility
    return steps


def shed(cpu: np.ndarray, utility: np.ndarray, capacity: float) -> float:
    """The least utility to give up, of divisible pieces of work, until the rest fits."""
    cpu, utility = cpu[cpu > 0], utility[cpu > 0]
    order = np.argsort(utility / cpu)
    freed, lost = np.cumsum([0, *cpu[order]]), np.cumsum([0, *utility[order]])
    return float(np.interp(freed[-1] - capacity, freed, lost))


def _cut_off(chain: Chain, cluster: Cluster) -> float:
    """What the chain earns each second, if a stage that cannot move is on a crashed node."""
    pinned = [task for task in chain.stages if task.spec.pinned and task.replicas]
    is_down = any(not cluster.nodes[task.spec.nodes[0]].up for task in pinned)
    head = chain.stages[0]
    return chain.tally.best / head.row.period_ns if is_down and head.replicas else 0.0


def _mean_cost(task: Task) -> float:
    cost, name = task.spec.cost, task.spec.name
    blocks = [cost.block(task.seed, name, number, COST_BLOCK) for number in range(_COSTED_BLOCKS)]
    return float(np.mean(blocks))


def _work(task: Task) -> float:
    """The factor on its declared CPU. A fault that a restart cures is cured at once."""
    if not task.replicas:
        return 0.0
    effect = combine(
        effect
        for source, effect in task.effects.items()
        if not (isinstance(source, Injection) and source.fault.ends_on_restart)
    )
    return task.workload * effect.input * effect.item_cost


def _capacity(cluster: Cluster) -> float:
    """In cores of speed 1."""
    return sum(
        node.spec.capacity * node.effect.speed * (1 - min(node.effect.foreign_cpu, MOST_STOLEN))
        for node in cluster.nodes
        if node.up
    )
