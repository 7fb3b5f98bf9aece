"""Monitors: all that the manager ever learns about load, with noise, gaps and delay."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from qosdx.sim.clock import Phase, Process
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.task import LOBBY, Task
from qosdx.sim.readings import Departure, Monitoring, Readings, Request, TaskReadings
from qosdx.sim.streams import stream

Receive = Callable[[Readings | Request], None]

_NOT_SHOWN = {
    "rich": (),
    "rate": ("job_cpu", "item_cost"),
    "plain": ("job_cpu", "item_cost", "input"),
}


class Monitors:
    """Reads the nodes, and with `of_tasks` each task too, which only a manager needs."""

    def __init__(
        self, cluster: Cluster, settings: Monitoring, seed: int, receive: Receive, of_tasks: bool
    ) -> None:
        self._receive = receive
        self._cluster = cluster
        self._settings = settings
        self._of_tasks = of_tasks
        self._node_noise = stream(seed, "node monitors")
        self._task_noise = stream(seed, "task monitors")
        self._dropouts = stream(seed, "monitor dropouts")
        self._counters = [(0.0, 0, 0)] * len(cluster.nodes)
        self._input_areas = [0.0] * len(cluster.tasks)
        self._unreported: list[tuple[Departure, list[int]]] = []  # and the nodes that were left
        cluster.on_arrival, cluster.on_departure = self._arrived, self._departed

    def report(self) -> Process:
        """Send readings each period, for ever."""
        clock = self._cluster.clock
        while True:
            yield clock.after(self._settings.period_ns, Phase.MEASURE)
            arrival = clock.after(self._settings.delay_ns, Phase.DECIDE)
            arrival.callbacks.append(partial(_deliver, self._receive, self._read()))

    def _arrived(self, task: Task) -> None:
        self._receive(Request(task.index))

    def _departed(self, task: Task) -> None:
        if task.left == [LOBBY]:
            self._receive(Request(task.index, withdrawn=True))
        else:
            self._unreported.append((Departure(task.index, self._cluster.clock.now_ns), task.left))

    def _departures(self, delivered: list[bool]) -> tuple[Departure, ...]:
        """Each goes with the first reading that is not lost, of any node that the task left."""
        pending, self._unreported, reported = self._unreported, [], []
        for departure, nodes in pending:
            if any(delivered[node] for node in nodes):
                reported.append(departure)
            else:
                self._unreported.append((departure, nodes))
        return tuple(reported)

    def _read(self) -> Readings:
        cluster, settings = self._cluster, self._settings
        cluster.settle()
        nodes, now_ns = cluster.nodes, cluster.clock.now_ns
        delivered = [True] * len(nodes)
        if settings.dropout:
            delivered = (self._dropouts.random(len(nodes)) >= settings.dropout).tolist()
        heard = [node.up and delivered[node.index] for node in nodes]
        rows = []
        for node, seen in zip(nodes, heard, strict=True):
            cpu_ns, tried, missed = self._counters[node.index]
            self._counters[node.index] = node.cpu_ns, node.released - node.dropped, node.missed
            if seen:
                late = node.missed - missed or node.processor.overdue()
                misses = min(1.0, late / max(1, node.released - node.dropped - tried))
                rows.append(((node.cpu_ns - cpu_ns) / settings.period_ns, misses))
            else:
                rows.append((math.nan, math.nan))
        cpu, miss_shares = np.array(rows).T
        cpu *= self._factors(self._node_noise, len(nodes))
        tasks = self._read_tasks(heard, now_ns) if self._of_tasks else None
        return Readings(
            now_ns, np.array(heard), cpu, miss_shares, tasks, self._departures(delivered)
        )

    def _read_tasks(self, heard: list[bool], now_ns: int) -> TaskReadings:
        """Reads each visible replica's meters, and resets them."""
        tasks, period_ns = self._cluster.tasks, self._settings.period_ns
        places: list[int] = []
        rows: list[float] = []
        sizes = [math.nan] * len(tasks)
        for task in tasks:
            index, area = task.index, task.input_area(now_ns)
            declared_mb, leak_mb = task.spec.levels[task.level].memory_mb, task.effect.leak_mb
            for rank, replica in enumerate(task.replicas):
                node, job_cpu_ns = replica.node, replica.job_cpu_ns
                if replica.up and heard[node]:
                    # Cost per item can be timed only if some items were processed.
                    timed = job_cpu_ns and replica.declared_ns
                    item_cost = replica.cost_ns / replica.declared_ns if timed else math.nan
                    places += index, rank, node
                    rows += replica.cpu_ns / period_ns, job_cpu_ns / period_ns, item_cost
                    rows += declared_mb + leak_mb * (rank == 0), declared_mb
                    sizes[index] = (area - self._input_areas[index]) / period_ns
                replica.cpu_ns = replica.job_cpu_ns = replica.cost_ns = replica.declared_ns = 0.0
            self._input_areas[index] = area
        of_task, ranks, on_node = np.array(places, int).reshape(-1, 3).T
        values = np.array(rows).reshape(-1, 5).T
        # The noise has one shape whatever the placement, so that every manager meets the same.
        noise = self._factors(self._task_noise, 5, len(tasks), self._cluster.actions.max_replicas)
        values[:4] *= noise[:4, of_task, ranks]
        seen = TaskReadings(noise[4, :, 0] * sizes, of_task, on_node, ranks == 0, *values)
        for channel in _NOT_SHOWN[self._settings.detail]:
            getattr(seen, channel).fill(math.nan)
        return seen

    def _factors(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        if not self._settings.noise:
            return np.ones(shape)
        return np.maximum(0.01, rng.normal(1, self._settings.noise, shape))


def _deliver(receive: Receive, readings: Readings, _: object) -> None:
    receive(readings)
