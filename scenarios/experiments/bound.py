"""A lower bound on the utility that any manager must lose, by linear programming.

A job that is released and due within a window of time can only run within that window. So, in each
window in which the cluster is overloaded, some of those jobs must be made cheaper or dropped. The
bound imagines a manager that knows the cost of each job, pools all nodes that are up, has unlimited
memory, and acts for free. That leaves one constraint, the window's CPU time. Such a programme is a
fractional knapsack problem, whose greedy solution is exact.

A *spell* is a time in which nothing changes, and a *window* is a row of overloaded spells. An
*outage* is a time in which a chain cannot work, because a stage is pinned to a node that is down.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.wiring.run import Options, Run
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.chain import Chain
from qosdx.sim.engine.kernel.records import COST_BLOCK
from qosdx.sim.engine.node import MOST_STOLEN
from qosdx.sim.engine.task import Task
from qosdx.sim.faults.fault import Injection
from qosdx.system.spec import TaskSpec

# A window lasts at most this many times the longest deadline. That is long enough for few jobs to
# cross its ends, where they are left out, and short enough not to blur a long overload into its
# average.
_WINDOW_DEADLINES = 100

_Window = tuple[int, int]  # This is a start and an end, in nanoseconds.


class _Spell(NamedTuple):
    """A time in which no input, fault or node changes.

    Attributes:
        start_ns: When it begins.
        end_ns: When it ends.
        work: The factor on each task's declared cost. It is 0 while the task is away.
        capacity: The CPU that the nodes which are up offer together, in cores of speed 1.
    """

    start_ns: int
    end_ns: int
    work: np.ndarray
    capacity: float


def least_loss_pct(scenario: Scenario, seed: int) -> float:
    """Return the least possible `utility_lost_pct`, under the inputs and faults of this seed.

    Sporadic tasks and the stages of chains are taken to need no CPU. A chain loses utility only
    during its outages.
    """
    file, run = scenario.file, Run(scenario, Options(seed, "none"))
    cluster = run.cluster
    tasks = [t for t in cluster.tasks if t.spec.releases_ns is None and t.spec.chain is None]
    outages: list[list[_Window]] = [[] for _ in cluster.chains]
    spells = _spells(run, tasks, outages)
    lost_ns = sum(_overload_loss_ns(window, tasks) for window in _overloads(spells, tasks))
    lost_ns += sum(map(_outage_loss_ns, cluster.chains, outages))
    best_ns = _most_utility_ns(cluster, file)
    return 100 * lost_ns / best_ns if best_ns else 0.0


def _spells(run: Run, tasks: Sequence[Task], outages: list[list[_Window]]) -> Iterator[_Spell]:
    """Yield the spells of a run after its warm-up, by stepping from each event to the next.

    Args:
        run: A run without a manager, at time 0.
        tasks: The tasks whose cost counts.
        outages: A list for each chain, which is filled with that chain's outages on the way.
    """
    cluster, file = run.cluster, run.scenario.file
    start_ns = file.warmup_ns
    while start_ns < file.duration_ns:
        run.advance(start_ns)
        # The events of an instant happen before its jobs are released, so they belong to the spell
        # that starts there.
        while cluster.clock.peek() == start_ns:
            cluster.clock.step()
        by_hand_ns = [each.at_ns for each in islice(run.operator.pending, 1)]
        end_ns = int(min(cluster.clock.peek(), file.duration_ns, *by_hand_ns))
        for chain, own in zip(cluster.chains, outages, strict=True):
            if _is_cut_off(chain, cluster):
                since_ns = start_ns
                if own and own[-1][1] == start_ns:  # The last outage goes on.
                    since_ns, _ = own.pop()
                own.append((since_ns, end_ns))
        # Any job might be released on the node whose costs are lowest at the time.
        least_noise = min(node.row.cost_noise for node in cluster.nodes)
        work = np.array([_work(task) for task in tasks]) * least_noise
        yield _Spell(start_ns, end_ns, work, _capacity(cluster))
        start_ns = end_ns


def _overloads(spells: Iterable[_Spell], tasks: Sequence[Task]) -> Iterator[list[_Spell]]:
    """Return the windows in which the top levels do not fit, and no task comes or goes."""
    specs = [task.spec for task in tasks]
    top_cpu = np.array([spec.levels[-1].cpu * spec.cost.sure_mean for spec in specs])
    longest_ns = _WINDOW_DEADLINES * max(map(_longest_deadline_ns, specs), default=1)

    # Consecutive spells form one window while they agree in being overloaded, in the tasks that are
    # present, and in the stretch of `longest_ns` in which they start.
    def state(spell: _Spell) -> tuple[bool, bytes, int]:
        is_overloaded = bool(top_cpu @ spell.work > spell.capacity)
        return is_overloaded, (spell.work > 0).tobytes(), spell.start_ns // longest_ns

    return (list(window) for (is_overloaded, *_), window in groupby(spells, state) if is_overloaded)


def _overload_loss_ns(window: Sequence[_Spell], tasks: Sequence[Task]) -> float:
    """Return the least utility that the jobs within the window must give up to fit into it."""
    works = np.array([spell.work for spell in window])
    cpu_ns, utility_ns = [], []
    for task, work in zip(tasks, works.T, strict=True):
        spans_ns, factors = _demand(task, window, work)
        for cpu, utility in ways_down(task.spec):
            cpu_ns.append(cpu * spans_ns * factors)
            utility_ns.append(utility * spans_ns)
    capacity_ns = sum(spell.capacity * (spell.end_ns - spell.start_ns) for spell in window)
    return shed(np.concatenate(cpu_ns), np.concatenate(utility_ns), capacity_ns)


def _demand(
    task: Task, window: Sequence[_Spell], work: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the period and the cost factor of each of the task's jobs within the window.

    Args:
        task: A periodic task.
        window: The spells of the window.
        work: The factor on the task's declared cost in each of those spells.
    """
    spec, start_ns, end_ns = task.spec, window[0].start_ns, window[-1].end_ns
    periods_ns = {level.period_ns for level in spec.levels}
    deadline_ns = _longest_deadline_ns(spec)
    if len(periods_ns) > 1:
        # If the levels differ in period, the manager's choice of level decides when jobs are
        # released. So all jobs count as one job of the least cost, which spans the time that they
        # cover under any choice.
        covered_ns = max(0, end_ns - start_ns - max(periods_ns) - deadline_ns)
        return np.array([covered_ns]), np.array([work.min() * spec.cost.smallest])
    jobs = _released(spec, start_ns, end_ns - deadline_ns)
    period_ns = spec.levels[-1].period_ns
    releases_ns = spec.arrive_ns + spec.offset_ns + period_ns * np.arange(jobs.start, jobs.stop)
    spells = np.searchsorted([spell.start_ns for spell in window], releases_ns, "right") - 1
    return np.full(len(jobs), period_ns), work[spells] * _cost_factors(task, jobs)


def _released(spec: TaskSpec, first_ns: int, last_ns: int) -> range:
    """Return the numbers of the jobs that are released from `first_ns` to `last_ns`, inclusive.

    All of the task's levels must have the same period.
    """
    period_ns, anchor_ns = spec.levels[-1].period_ns, spec.arrive_ns + spec.offset_ns
    first = max(0, -((anchor_ns - first_ns) // period_ns))  # This division rounds up.
    return range(first, max(first, (last_ns - anchor_ns) // period_ns + 1))


def _cost_factors(task: Task, jobs: range) -> np.ndarray:
    """Return the random factors that these jobs get in every run with this seed."""
    blocks = range(jobs.start // COST_BLOCK, jobs.stop // COST_BLOCK + 1)
    drawn = [task.spec.cost.block(task.seed, task.spec.name, each, COST_BLOCK) for each in blocks]
    skipped = jobs.start % COST_BLOCK  # The first block begins with this many earlier jobs.
    return np.concatenate(drawn)[skipped : skipped + len(jobs)]


def _longest_deadline_ns(spec: TaskSpec) -> int:
    return max(level.deadline_ns for level in spec.levels)


def ways_down(spec: TaskSpec) -> list[tuple[float, float]]:
    """Return the steps by which a task can go from its top level to not running at all.

    The steps are the edges of the upper concave hull of its levels, as points of CPU and utility. A
    level below that hull is skipped, because a mix of two other levels beats it.

    Returns:
        For each step, the CPU that it frees and the weighted utility that it gives up. The step
        that gives up least utility for its CPU comes first.
    """
    points = [(0.0, 0.0), *((level.cpu, spec.weight * level.utility) for level in spec.levels)]
    steps, (cpu, utility) = [], points[-1]
    while cpu > 0:
        # The next point is the one whose step loses least utility for each unit of CPU.
        cheaper = [(c, u) for c, u in points if c < cpu]
        slopes = [((utility - u) / (cpu - c), c, u) for c, u in cheaper]
        _, lower_cpu, lower_utility = min(slopes)
        steps.append((cpu - lower_cpu, utility - lower_utility))
        cpu, utility = lower_cpu, lower_utility
    return steps


def shed(cpu: np.ndarray, utility: np.ndarray, capacity: float) -> float:
    """Return the least utility that must be given up for the remaining work to fit.

    Any fraction of a piece of work can be dropped, so it is best to drop the pieces in the order of
    their utility for each unit of CPU.

    Args:
        cpu: The CPU that each piece of work needs.
        utility: The utility that each piece earns.
        capacity: The CPU that is available, in the unit of `cpu`.
    """
    cpu, utility = cpu[cpu > 0], utility[cpu > 0]
    order = np.argsort(utility / cpu)
    freed = np.cumsum([0, *cpu[order]])
    lost = np.cumsum([0, *utility[order]])
    excess = freed[-1] - capacity
    return float(np.interp(excess, freed, lost))


def _is_cut_off(chain: Chain, cluster: Cluster) -> bool:
    """Return whether all of the chain's stages are present, and a pinned one's node is down."""
    pinned = (task.spec.nodes[0] for task in chain.stages if task.spec.pinned)
    is_down = any(not cluster.nodes[node].up for node in pinned)
    return is_down and all(task.replicas for task in chain.stages)


def _outage_loss_ns(chain: Chain, outages: Sequence[_Window]) -> float:
    """Return the utility of a chain's instances that are both released and due within an outage.

    A periodic chain loses the time in which its output is surely stale, which begins one deadline
    after an outage does. The last period of that time is left out, because it might end too late to
    be counted.
    """
    deadline_ns = chain.spec.deadline_ns
    if chain.spec.is_periodic:
        first_ns, last_ns, period_ns = _judged(chain)
        spans_ns = [
            min(end_ns, last_ns) - period_ns - max(start_ns, first_ns + period_ns) - deadline_ns
            for start_ns, end_ns in outages
        ]
        return sum(max(0, span_ns) for span_ns in spans_ns) * chain.tally.best
    head = chain.leader.spec
    if head.releases_ns is not None:
        return 0.0
    lost = sum(len(_released(head, start_ns, end_ns - deadline_ns)) for start_ns, end_ns in outages)
    return lost * chain.tally.best


def _judged(chain: Chain) -> tuple[int, int, int]:
    """Return the times that bound what a periodic chain can earn.

    Returns:
        When the chain starts to be judged, when that ends, and its last stage's longest period.
    """
    period_ns = max(level.period_ns for level in chain.stages[-1].spec.levels)
    return chain.freshness.start_ns, chain.freshness.end_ns, period_ns


def _most_utility_ns(cluster: Cluster, file: ScenarioFile) -> float:
    """Return the best utility of all jobs and instances that any manager's totals could count."""
    most_ns = 0.0
    for spec in (task.spec for task in cluster.tasks if task.spec.chain is None):
        top = spec.levels[-1]
        jobs = _most_jobs(spec, _longest_deadline_ns(spec), file)
        most_ns += jobs * spec.weight * top.utility * top.period_ns
    for chain in cluster.chains:
        if chain.spec.is_periodic:
            first_ns, last_ns, period_ns = _judged(chain)
            span_ns = min(last_ns, file.duration_ns) - max(first_ns, file.warmup_ns - period_ns)
            most_ns += max(0, span_ns) * chain.tally.best
        else:
            instances = _most_jobs(chain.leader.spec, chain.spec.deadline_ns, file)
            most_ns += instances * chain.tally.best
    return most_ns


def _most_jobs(spec: TaskSpec, deadline_ns: int, file: ScenarioFile) -> float:
    """Return how many top-level periods the task's jobs that end after the warm-up can cover."""
    first_ns = max(spec.arrive_ns, file.warmup_ns - deadline_ns + 1)
    last_ns = min(file.duration_ns, spec.leave_ns or file.duration_ns) - 1
    periods_ns = {level.period_ns for level in spec.levels}
    if spec.releases_ns is not None:
        jobs = sum(first_ns <= release_ns <= last_ns for release_ns in spec.releases_ns)
        return jobs * max(periods_ns) / spec.levels[-1].period_ns
    if len(periods_ns) > 1:
        return max(0, last_ns - first_ns + max(periods_ns)) / spec.levels[-1].period_ns
    return len(_released(spec, first_ns, last_ns))


def _work(task: Task) -> float:
    """Return the factor on the task's declared CPU, without any load that a restart would end."""
    if not task.replicas:
        return 0.0
    work = task.workload
    for source, effect in task.effects.items():
        factor = effect.input * effect.item_cost
        is_curable = isinstance(source, Injection) and source.fault.ends_on_restart
        work *= min(1.0, factor) if is_curable else factor
    return work


def _capacity(cluster: Cluster) -> float:
    """Return the CPU that the nodes which are up leave to tasks, in cores of speed 1."""
    return sum(
        node.spec.capacity * node.effect.speed * (1 - min(node.effect.foreign_cpu, MOST_STOLEN))
        for node in cluster.nodes
        if node.up
    )
