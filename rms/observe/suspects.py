"""Finds the suspects of an alarm, and computes the features of each.

The suspects of a node's alarm are each task that stands out there, the node, and the cluster. A
chain's alarm has the suspects of all of the chain's nodes, and also its stages and its links.
"""

from collections import deque
from operator import attrgetter

import numpy as np

from qosdx.core.units import SECOND
from qosdx.rms.beliefs import CLUSTER, Target
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.chain_signs import signs_of
from qosdx.rms.observe.standouts import Standout, Standouts
from qosdx.rms.repository import Repository
from qosdx.system.features import TREND_READINGS, SuspectFeatures, suspect_features

_LONG_S = 60.0  # Ages are capped at the length of a training episode, which shows no greater age.
_ELASTICITIES = (-1.0, 2.0)  # An elasticity outside this range is noise on a small step.


class Suspects:
    """Finds the suspects of an alarm, and keeps the little history that their features need."""

    def __init__(self, repository: Repository, standouts: Standouts) -> None:
        self._repository = repository
        self._shown = attrgetter(*suspect_features(repository.monitoring.detail))
        self._cluster_ratios = deque([1.0], maxlen=TREND_READINGS + 1)
        self._standouts = standouts
        repository.measure_usage()

    def update(self) -> None:
        """Take in the repository's latest reading. Call this once after each."""
        self._standouts.refresh()
        self._cluster_ratios.append(self._repository.estimates.cluster_input.item())

    def take(self, alarm: Alarm) -> dict[Target, tuple[float, ...]]:
        """Return each suspect's features. A task that is busy, or on a lost node, is no suspect."""
        repository, rows = self._repository, {}
        nodes, links = [alarm.node], []
        stages: tuple[int, ...] = ()
        if alarm.chain is not None:
            nodes, links = repository.nodes_of(alarm.chain), repository.links_of(alarm.chain)
            stages = repository.chains[alarm.chain].stages
        for node in nodes:
            for task in () if repository.lost[node] else repository.residents[node]:
                if (task in self._standouts or task in stages) and task not in repository.busy:
                    rows[Target("task", task)] = self._of_task(task)
            rows[Target("node", node)] = self._of_node(node)
        rows |= {Target("link", ends): SuspectFeatures() for ends in links}
        now, then = self._cluster_ratios[-1], self._cluster_ratios[0]
        rows[CLUSTER] = SuspectFeatures(cluster_ratio=now, cluster_trend=now - then)
        return {target: self._features(target, row) for target, row in rows.items()}

    def _features(self, target: Target, row: SuspectFeatures) -> tuple[float, ...]:
        in_chains = signs_of(target, self._repository) if self._repository.chains else ()
        return tuple(map(float, self._shown(row) + in_chains))

    def _of_task(self, task: int) -> SuspectFeatures:
        repository, estimates = self._repository, self._repository.estimates
        # A stage is a suspect even if it does not stand out, and then it has no such past.
        standout = self._standouts.get(task) or Standout(repository.now_ns)
        node = repository.hosts[task][0]
        host, top_cpu = repository.nodes[node], repository.tasks[task].levels[-1].cpu
        declared, ratio = repository.allocation.declared_cpu[task], self._standouts.ratios()[task]
        work, spin = estimates.work[task] * declared, estimates.spin_cpu[task]
        step_elasticity, steps = standout.steps()
        range_elasticity, span = standout.range()
        return SuspectFeatures(
            is_task=1,
            task_cpu_ratio=ratio,
            task_excess=(ratio - 1) * declared / top_cpu,
            task_trend=standout.trend(TREND_READINGS),
            task_age_s=min(_LONG_S, (repository.now_ns - standout.since_ns) / SECOND),
            task_setting=declared / top_cpu,
            task_step_elasticity=np.clip(step_elasticity, *_ELASTICITIES),
            task_steps=steps,
            task_range_elasticity=np.clip(range_elasticity, *_ELASTICITIES),
            task_range=span,
            task_replicas=len(repository.hosts[task]),
            task_replica_ratio=work / (work + spin) if spin else 1.0,
            task_neighbour_ratio=self._neighbour_ratio(task, node),
            task_restart_failed=standout.restart_failed,
            task_extra_memory_pct=100 * estimates.leak_mb[task] / host.memory_mb,
            node_miss_pct=self._miss_pct(node),
            task_input=estimates.input[task] / max(self._cluster_ratios[-1], 1e-6),
            task_item_cost=estimates.item_cost[task],
            task_spin_cpu_pct=100 * spin / host.capacity,
        )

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
        return 100 * float(np.nan_to_num(self._repository.readings.node_misses[node]))

    def _neighbour_ratio(self, task: int, node: int) -> float:
        usage = self._repository.usage
        assert usage is not None
        beside = (usage.node == node) & (usage.task != task)
        return (
            float(usage.cpu[beside].sum() / usage.declared[beside].sum()) if beside.any() else 1.0
        )
