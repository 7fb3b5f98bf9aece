"""The suspects of an alarm: each task that stands out on its node, the node, and the cluster.

A chain's alarm has those of all its nodes, and also its stages and its links.
Each is one row for the diagnoser. A feature that is not about a suspect has its ordinary value.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from qosdx.core.units import SECOND
from qosdx.rms.conclusions import CLUSTER, Target
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.chain_signs import signs_of
from qosdx.rms.observe.standouts import Standout, Standouts
from qosdx.rms.repository import Repository

_RECENT = 5  # readings
_LONG_S = 60.0  # ages are capped at the length of a training episode
_ELASTICITIES = (-1.0, 2.0)  # anything beyond is noise on a small step


class SuspectFeatures(NamedTuple):
    """Features. A ratio is of measured to declared CPU, and a percentage is of the node."""

    is_task: float = 0.0
    is_node: float = 0.0
    task_cpu_ratio: float = 1.0  # of its first replica, relative to the cluster's
    task_excess: float = 0.0  # its CPU beyond the declared, as a multiple of its top level's
    task_trend: float = 0.0  # change of the ratio's logarithm over the last five readings
    task_age_s: float = 0.0  # for how long it has stood out
    task_setting: float = 1.0  # its declared CPU, as a share of its top level's with one replica
    task_step_elasticity: float = 0.0  # how its CPU followed each change of that setting
    task_steps: float = 0.0  # the size of those changes together
    task_range_elasticity: float = 0.0  # the same between its highest and its lowest setting
    task_range: float = 0.0  # the logarithm of the one over the other
    task_replicas: float = 1.0
    task_replica_ratio: float = 1.0  # its other replicas' CPU over its first one's
    task_neighbour_ratio: float = 1.0  # what the node's other tasks got in the last period
    task_restart_failed: float = 0.0  # 1 if it still stands out after a restart
    task_extra_memory_pct: float = 0.0
    node_silent: float = 0.0  # 1 if its heartbeat is lost
    node_miss_pct: float = 0.0
    node_cpu_ratio: float = 1.0  # of its ordinary tasks, relative to the cluster's
    node_foreign_cpu_pct: float = 0.0  # used by none of its tasks
    node_paging_pct: float = 0.0  # memory use beyond its capacity
    node_departed_cpu_pct: float = 0.0  # of tasks that left it
    cluster_ratio: float = 1.0  # the typical task's
    cluster_trend: float = 0.0  # change over the last five readings
    # From `rate` and `rich` monitors:
    task_input: float = 1.0  # relative to the cluster's
    # From `rich` monitors:
    task_item_cost: float = 1.0
    task_spin_cpu_pct: float = 0.0


SUSPECT_FEATURES = {
    "plain": SuspectFeatures._fields[:-3],
    "rate": SuspectFeatures._fields[:-2],
    "rich": SuspectFeatures._fields,
}


class Suspects:
    """Finds the suspects of an alarm, and keeps the little history that their rows need."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._width = len(SUSPECT_FEATURES[repository.monitoring.detail])
        self._cluster_ratios = deque([1.0], maxlen=_RECENT + 1)
        self.standouts = Standouts(repository)

    def update(self) -> None:
        """Call after each reading."""
        self.standouts.refresh()
        self._cluster_ratios.append(self._repository.estimates.cluster_input.item())

    def take(self, alarm: Alarm) -> dict[Target, tuple[float, ...]]:
        """Each suspect, and its features. A task that is down, or whose node is lost, is none."""
        repository, rows = self._repository, {}
        nodes, links = [alarm.node], []
        stages: tuple[int, ...] = ()
        if alarm.chain is not None:
            nodes, links = repository.nodes_of(alarm.chain), repository.links_of(alarm.chain)
            stages = repository.chains[alarm.chain].stages
        for node in nodes:
            for task in () if repository.lost[node] else repository.residents[node]:
                if (task in self.standouts or task in stages) and task not in repository.busy:
                    rows[Target("task", task)] = self._of_task(task)
            rows[Target("node", node)] = self._of_node(node)
        rows |= {Target("link", *ends): SuspectFeatures() for ends in links}
        now, then = self._cluster_ratios[-1], self._cluster_ratios[0]
        rows[CLUSTER] = SuspectFeatures(cluster_ratio=now, cluster_trend=now - then)
        return {target: self._features(target, row) for target, row in rows.items()}

    def _features(self, target: Target, row: SuspectFeatures) -> tuple[float, ...]:
        in_chains = signs_of(target, self._repository) if self._repository.chains else ()
        return tuple(map(float, row[: self._width] + in_chains))

    def _of_task(self, task: int) -> SuspectFeatures:
        repository, estimates = self._repository, self._repository.estimates
        standout = self.standouts.get(task) or Standout(repository.now_ns)  # a stage need not be
        node = repository.hosts[task][0]
        host, top_cpu = repository.nodes[node], repository.tasks[task].levels[-1].cpu
        declared, ratio = repository.allocation.declared_cpu[task], self.standouts.ratios()[task]
        work, spin = estimates.work[task] * declared, estimates.spin_cpu[task]
        step_elasticity, steps = standout.steps()
        range_elasticity, span = standout.range()
        return SuspectFeatures(
            is_task=1,
            task_cpu_ratio=ratio,
            task_excess=(ratio - 1) * declared / top_cpu,
            task_trend=standout.trend(_RECENT),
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
            return SuspectFeatures(is_node=1, node_silent=1)  # all else about it is stale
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
