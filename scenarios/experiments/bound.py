"""The utility that any manager must lose: a lower bound, by linear programming.

A job that is released and due within a window of time can only run within that window. So, in
each window in which the cluster is overloaded, some of those jobs must be made cheaper or dropped.
The bound's manager knows the cost of each job, pools all nodes that are up, has memory without
end, and acts for free. That leaves one constraint, the window's CPU time, and the greedy solution
of such a programme is the exact one.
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

# A window lasts at most this many of the longest deadline. Few jobs then cross its ends, where
# they are left out, and a long overload is not blurred into its average.
_WINDOW_DEADLINES = 100

_Window = tuple[int, int]  # A window has a start and an end, in nanoseconds.


class _Spell(NamedTuple):
    """A time in which no input, fault or node changes."""

    start_ns: int
    end_ns: int
    work: np.ndarray  # Each task's declared cost is multiplied by this; by 0 while it is away.
    capacity: float  # The nodes that are up offer this much CPU, in cores of speed 1.


def least_loss_pct(scenario: Scenario, seed: int) -> float:
    """Return the least possible `utility_lost_pct`, under the inputs and faults of this seed.

    Sporadic tasks and the stages of chains are taken to need no CPU.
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
    """Step through the run after its warm-up, from each of its events to the next.

    On the way, `outages` is filled with the windows in which each chain is cut off.
    """
    cluster, file = run.cluster, run.scenario.file
    start_ns = file.warmup_ns
    while start_ns < file.duration_ns:
        run.advance(start_ns)
        while cluster.clock.peek() == start_ns:  # An instant's events come before its releases.
            cluster.clock.step()
        by_hand_ns = [each.at_ns for each in islice(run.operator.pending, 1)]
        end_ns = int(min(cluster.clock.peek(), file.duration_ns, *by_hand_ns))
        for chain, own in zip(cluster.chains, outages, strict=True):
            if _is_cut_off(chain, cluster):
                goes_on = own and own[-1][1] == start_ns
                own.append((own.pop()[0] if goes_on else start_ns, end_ns))
        # Any job might be released on the node whose costs are lowest at the time.
        work = np.array([*map(_work, tasks)]) * min(node.row.cost_noise for node in cluster.nodes)
        yield _Spell(start_ns, end_ns, work, _capacity(cluster))
        start_ns = end_ns


def _overloads(spells: Iterable[_Spell], tasks: Sequence[Task]) -> Iterator[list[_Spell]]:
    """Yield the windows in which the top levels do not fit, and no task comes or goes."""
    specs = [task.spec for task in tasks]
    top_cpu = np.array([spec.levels[-1].cpu * spec.cost.sure_mean for spec in specs])
    longest_ns = _WINDOW_DEADLINES * max(map(_longest_deadline_ns, specs), default=1)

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
    """Return the period and the cost factor of each of the task's jobs within the window."""
    spec, start_ns, end_ns = task.spec, window[0].start_ns, window[-1].end_ns
    periods_ns, deadline_ns = {level.period_ns for level in spec.levels}, _longest_deadline_ns(spec)
    if len(periods_ns) > 1:
        # The manager's choice of levels then decides when jobs are released. So they count as one
        # job of the least cost, for the time that they cover under any choice.
        covered_ns = max(0, end_ns - start_ns - max(periods_ns) - deadline_ns)
        return np.array([covered_ns]), np.array([work.min() * spec.cost.smallest])
    jobs = _released(spec, start_ns, end_ns - deadline_ns)
    period_ns = spec.levels[-1].period_ns
    releases_ns = spec.arrive_ns + spec.offset_ns + period_ns * np.arange(jobs.start, jobs.stop)
    spells = np.searchsorted([spell.start_ns for spell in window], releases_ns, "right") - 1
    return np.full(len(jobs), period_ns), work[spells] * _cost_factors(task, jobs)


def _released(spec: TaskSpec, first_ns: int, last_ns: int) -> range:
    """Return the numbers of the jobs that a task of one period releases in this closed range."""
    period_ns, anchor_ns = spec.levels[-1].period_ns, spec.arrive_ns + spec.offset_ns
    first = max(0, -((anchor_ns - first_ns) // period_ns))
    return range(first, max(first, (last_ns - anchor_ns) // period_ns + 1))


def _cost_factors(task: Task, jobs: range) -> np.ndarray:
    """Return the random factors that these jobs get in every run with this seed."""
    blocks = range(jobs.start // COST_BLOCK, jobs.stop // COST_BLOCK + 1)
    drawn = [task.spec.cost.block(task.seed, task.spec.name, each, COST_BLOCK) for each in blocks]
    return np.concatenate(drawn)[jobs.start % COST_BLOCK :][: len(jobs)]


def _longest_deadline_ns(spec: TaskSpec) -> int:
    return max(level.deadline_ns for level in spec.levels)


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


def _is_cut_off(chain: Chain, cluster: Cluster) -> bool:
    """Tell whether all of the chain's stages are present, and a pinned one's node is down."""
    pinned = (task.spec.nodes[0] for task in chain.stages if task.spec.pinned)
    is_down = any(not cluster.nodes[node].up for node in pinned)
    return is_down and all(task.replicas for task in chain.stages)


def _outage_loss_ns(chain: Chain, outages: Sequence[_Window]) -> float:
    """Return the utility of the instances that are both released and due within an outage.

    A periodic chain is stale from one deadline after an outage's start. The last period of that
    is left out, because it might end too late to be counted.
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
    """Return from when and until when a periodic chain is judged, and the longest step of that."""
    period_ns = max(level.period_ns for level in chain.stages[-1].spec.levels)
    return chain.freshness.start_ns, chain.freshness.end_ns, period_ns


def _most_utility_ns(cluster: Cluster, file: ScenarioFile) -> float:
    """Return the utility of all jobs and instances that any manager's totals could count."""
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
    """Return the factor on the task's declared CPU, without any fault that a restart cures."""
    if not task.replicas:
        return 0.0
    work = task.workload
    for source, effect in task.effects.items():
        factor = effect.input * effect.item_cost
        is_curable = isinstance(source, Injection) and source.fault.ends_on_restart
        work *= min(1.0, factor) if is_curable else factor
    return work


def _capacity(cluster: Cluster) -> float:
    """In cores of speed 1."""
    return sum(
        node.spec.capacity * node.effect.speed * (1 - min(node.effect.foreign_cpu, MOST_STOLEN))
        for node in cluster.nodes
        if node.up
    )
