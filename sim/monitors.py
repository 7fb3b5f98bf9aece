"""Monitors: all that the manager ever learns about load, with noise, gaps and delay."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, repeat

import numpy as np

from qosdx.core.streams import stream
from qosdx.sim.chain_monitors import ChainMonitors
from qosdx.sim.clock import Phase, Process
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.kernel import meters
from qosdx.sim.engine.task import LOBBY, Task
from qosdx.system.readings import DepartureNotice, Monitoring, Readings, Request, TaskReadings

Receive = Callable[[Readings | Request], None]

_NOISY_CHANNELS = 5  # of a task: CPU, its jobs' CPU, cost per item, memory and input
_NOT_SHOWN = {
    "rich": (),
    "rate": ("job_cpu", "item_cost"),
    "plain": ("job_cpu", "item_cost", "input"),
}


class Monitors:
    """Reads the nodes, and with `of_tasks` tasks and chains too, which only a manager needs."""

    def __init__(
        self, cluster: Cluster, settings: Monitoring, seed: int, receive: Receive, of_tasks: bool
    ) -> None:
        self._receive = receive
        self._cluster = cluster
        self._settings = settings
        self._of_tasks = of_tasks
        self._all_nodes = np.ones(len(cluster.nodes), bool)
        self._node_noise = _noise(stream(seed, "node monitors"), settings.noise, len(cluster.nodes))
        # The noise has one shape whatever the placement, so that every manager meets the same.
        shape = _NOISY_CHANNELS, len(cluster.tasks), cluster.actions.max_replicas
        self._task_noise = _noise(stream(seed, "task monitors"), settings.noise, *shape)
        self._dropouts = stream(seed, "monitor dropouts")
        has_chains = of_tasks and cluster.chains
        self._chains = ChainMonitors(cluster, settings.noise, seed) if has_chains else None
        self._unreported: list[
            tuple[DepartureNotice, list[int]]
        ] = []  # and the nodes that were left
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
            self._unreported.append(
                (DepartureNotice(task.index, self._cluster.clock.now_ns), task.left)
            )

    def _departures(self, delivered: np.ndarray) -> tuple[DepartureNotice, ...]:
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
        nodes = len(cluster.nodes)
        heard = self._all_nodes.copy()
        if settings.dropout:
            heard = self._dropouts.random(nodes) >= settings.dropout
        departures = self._departures(heard) if self._unreported else ()
        cpu, misses = np.empty(nodes), np.empty(nodes)
        noise = next(self._node_noise)
        meters.read_nodes(cluster.tables.arrays, settings.period_ns, noise, heard, cpu, misses)
        tasks = self._read_tasks(heard) if self._of_tasks else None
        chains = self._chains.read(heard) if self._chains else None
        return Readings(cluster.clock.now_ns, heard, cpu, misses, tasks, departures, chains)

    def _read_tasks(self, heard: np.ndarray) -> TaskReadings:
        """Reads each visible replica's meters, and resets them."""
        state, period_ns = self._cluster.tables.arrays, self._settings.period_ns
        inputs, most = np.empty(len(self._cluster.tasks)), len(state.replicas)
        places, values = np.empty((3, most), np.int64), np.empty((5, most))
        noise = next(self._task_noise)
        filled = meters.read_tasks(state, period_ns, noise, heard, inputs, places, values)
        seen = TaskReadings(
            input=inputs,
            task=places[meters.TASK, :filled],
            node=places[meters.NODE, :filled],
            first=places[meters.RANK, :filled] == 0,
            cpu=values[meters.CPU, :filled],
            job_cpu=values[meters.JOB_CPU, :filled],
            item_cost=values[meters.ITEM_COST, :filled],
            memory_mb=values[meters.MEMORY_MB, :filled],
            declared_mb=values[meters.DECLARED_MB, :filled],
        )
        for channel in _NOT_SHOWN[self._settings.detail]:
            getattr(seen, channel).fill(math.nan)
        return seen


def _noise(rng: np.random.Generator, sigma: float, *shape: int) -> Iterator[np.ndarray]:
    """Each period's factors on the readings."""
    if not sigma:
        return repeat(np.ones(shape))
    return (rng.normal(1, sigma, shape) for _ in count())


def _deliver(receive: Receive, readings: Readings, _: object) -> None:
    receive(readings)
