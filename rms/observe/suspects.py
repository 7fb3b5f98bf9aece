"""Finds the suspects of an alarm, and computes the features of each.

A *suspect* is a task, a node, a link or the cluster that may be at fault, and is diagnosed on its
own. The suspects of a node's alarm are the node, the cluster, and each task there that *stands out*
by using far more than expected. A chain's alarm has the suspects of all of the chain's nodes, and
also its stages and its links.

A task's *elasticity* says how far its CPU follows a *step*, which is a change of its declared CPU.
It is 1 for real work, and near 0 for a thread that spins outside the task's jobs.
"""

import math
from collections import deque
from operator import attrgetter

from qosdx.core.compiling import view
from qosdx.core.units import SECOND
from qosdx.rms.beliefs import CLUSTER, Target
from qosdx.rms.estimates.hypotheses import WORKS
from qosdx.rms.estimates.usage import Usage
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.chain_signs import signs_of
from qosdx.rms.repository import Repository
from qosdx.system.features import TREND_READINGS, SuspectFeatures, suspect_features

_LONG_S = 60.0  # Ages are capped at the length of a training episode, which shows no greater age.
_LEAST, _MOST = -1.0, 2.0  # An elasticity outside this range is noise on a small step.
# Steps count only if their squares add up to more than this. It is the square of a step of 10%,
# which is as large as the noise.
_NO_STEP = 0.01
_NO_SIGNS = SuspectFeatures()


class Suspects:
    """The finder of suspects, which keeps the little history that their features need."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._shown = attrgetter(*suspect_features(repository.monitoring.detail))
        self._cluster_ratios = deque([1.0], maxlen=TREND_READINGS + 1)
        self._usage: Usage = view(repository.estimates.usage)

    def update(self) -> None:
        """Take in the repository's latest reading. Call this once after each reading."""
        self._cluster_ratios.append(self._repository.estimates.cluster_input.item())

    def standing_out(self) -> list[Target]:
        """Return the tasks that stand out, and whose first replicas the latest reading shows."""
        tasks = self._repository.standing_out
        return [Target("task", task) for task in tasks if self._is_shown(task)]

    def of(self, alarm: Alarm) -> list[Target]:
        """Return an alarm's suspects, without any task that is down or on a lost node."""
        repository, nodes, links = self._repository, [alarm.node], []
        suspected = set(repository.standing_out)
        if alarm.chain is not None:
            nodes, links = repository.nodes_of(alarm.chain), repository.links_of(alarm.chain)
            suspected.update(repository.chains[alarm.chain].stages)
        found = []
        for node in nodes:
            tasks = [] if repository.lost[node] else repository.residents[node]
            found += [Target("task", t) for t in tasks if t in suspected and self._is_shown(t)]
            found.append(Target("node", node))
        return [*dict.fromkeys(found), *(Target("link", ends) for ends in links), CLUSTER]

    def features(self, target: Target) -> tuple[float, ...]:
        """Return one suspect's features, as far as the monitors show them.

        The values are those of `SuspectFeatures`, followed by those of `ChainFeatures` if the
        scenario has chains.
        """
        row = _NO_SIGNS
        if target.kind == "task":
            row = self._of_task(target.which)
        elif target.kind == "node":
            row = self._of_node(target.which)
        elif target == CLUSTER:
            now, then = self._cluster_ratios[-1], self._cluster_ratios[0]
            row = SuspectFeatures(cluster_ratio=now, cluster_trend=now - then)
        in_chains = signs_of(target, self._repository) if self._repository.chains else ()
        return tuple(map(float, self._shown(row) + in_chains))

    def _is_shown(self, task: int) -> bool:
        """Return whether the task's first replica is up, on a node that is not lost."""
        first = self._repository.hosts[task][0]
        is_down = self._repository.allocation.down_node[task] == first
        return not is_down and not self._repository.lost[first]

    def _of_task(self, task: int) -> SuspectFeatures:
        repository, estimates = self._repository, self._repository.estimates
        standout, both = repository.standouts.tasks[task], repository.hypotheses[task]
        node = repository.hosts[task][0]
        host, top = repository.nodes[node], repository.tasks[task].levels[-1]
        declared = repository.allocation.running_cpu.item(task)
        work, spin = estimates.work.item(task) * declared, estimates.spin_cpu.item(task)
        return SuspectFeatures(
            is_task=1,
            task_cpu_ratio=standout.ratio,
            task_excess=(standout.ratio - 1) * declared / top.cpu,
            task_setting=declared / top.cpu,
            task_period=top.period_ns / repository.monitoring.period_ns,
            task_replicas=len(repository.hosts[task]),
            task_replica_ratio=work / (work + spin) if spin else 1.0,
            task_neighbour_ratio=self._usage.tasks[task].neighbours,
            task_extra_memory_pct=100 * estimates.leak_mb.item(task) / host.memory_mb,
            task_evidence=both.evidence_with_room,
            task_full_evidence=both.evidence_when_full,
            task_replicas_agree=both.verdict == WORKS and repository.monitoring.detail != "rich",
            node_miss_pct=self._miss_pct(node),
            task_input=estimates.input.item(task) / max(self._cluster_ratios[-1], 1e-6),
            task_item_cost=estimates.item_cost.item(task),
            task_spin_cpu_pct=100 * spin / host.capacity,
            # A stage is a suspect even if it does not stand out, and then it has no such past.
            **(self._of_its_past(task, host.capacity) if standout.stands_out else {}),
        )

    def _of_its_past(self, task: int, capacity: float) -> dict[str, float]:
        """Return the features that describe a task's behaviour since it began to stand out."""
        repository = self._repository
        standout, past = repository.standouts.tasks[task], repository.standouts.responses[task]
        both = repository.hypotheses[task]
        span = past.highest - past.lowest
        evidence = both.evidence_with_room + both.evidence_when_full / 2
        return {
            "task_trend": standout.trend,
            "task_spin_likelihood": 1 / (1 + math.exp(-evidence)),
            "task_age_s": min(_LONG_S, (repository.now_ns - standout.since_ns) / SECOND),
            "task_restart_failed": repository.restart_failed(task),
            "task_step_elasticity": _elasticity(past.cpu_steps, past.steps),
            "task_demand_elasticity": _elasticity(past.demand_steps, past.steps),
            "task_steps": math.sqrt(past.steps),
            "task_room_elasticity": _elasticity(past.cpu_steps_with_room, past.steps_with_room),
            "task_room_steps": math.sqrt(past.steps_with_room),
            "task_range_elasticity": _elasticity(
                (past.at_highest - past.at_lowest) * span, span**2
            ),
            "task_range": span,
            "task_full_readings": min(past.full_readings, _LONG_S),
            "task_full_neighbour_ratio": past.full_neighbours,
            "task_full_miss_pct": 100 * past.full_misses,
            "task_full_cpu_pct": 100 * past.full_cpu / capacity,
        }

    def _of_node(self, node: int) -> SuspectFeatures:
        repository, estimates = self._repository, self._repository.estimates
        if repository.lost[node]:
            return SuspectFeatures(is_node=1, node_silent=1)  # Its other estimates are stale.
        capacity = repository.nodes[node].capacity
        return SuspectFeatures(
            is_node=1,
            node_miss_pct=self._miss_pct(node),
            node_cpu_ratio=estimates.node_ratio[node],
            node_foreign_cpu_pct=100 * estimates.foreign_cpu[node],
            node_paging_pct=100 * max(0, repository.memory[node] - 1),
            node_departed_cpu_pct=100 * repository.departed_cpu(node) / capacity,
        )

    def _miss_pct(self, node: int) -> float:
        assert self._repository.readings is not None
        misses = self._repository.readings.node_misses.item(node)
        return 0.0 if math.isnan(misses) else 100 * misses


def _elasticity(products: float, squares: float) -> float:
    """Return the slope of a line through the origin, or 0 if the steps were too small to tell.

    `products` sums each step times the response to it, and `squares` sums the squared steps.
    """
    return max(_LEAST, min(_MOST, products / squares)) if squares > _NO_STEP else 0.0
