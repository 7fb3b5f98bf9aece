"""The monitors, which tell the manager all that it learns about load, with noise, gaps and delay.

In each period they turn the cluster's true counters into one `Readings` message. A *channel* is one
measured quantity, such as a replica's CPU. A node is *heard* if it is up and its reading is not
lost. The monitors also pass on the arrivals and departures of tasks.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, repeat
from typing import Any

import numpy as np

from qosdx.core.streams import stream
from qosdx.sim.chain_monitors import ChainMonitors
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.kernel import meters
from qosdx.sim.engine.task import LOBBY, Task
from qosdx.sim.probes import PROBES
from qosdx.system.clock import Phase, Process
from qosdx.system.ports import Message
from qosdx.system.readings import (
    CHANNELS,
    DepartureNotice,
    Monitoring,
    Readings,
    Request,
    TaskReadings,
    shows,
)

Receive = Callable[[Message], None]


class Monitors:
    """The monitors of one cluster.

    The kernel meters the busiest channels itself, and the generators in `PROBES` measure the
    others. Each probe's noise comes from a random stream of its own, so a new channel changes the
    readings of no other.

    Args:
        cluster: The cluster to watch. The monitors take over its `on_arrival` and `on_departure`.
        settings: The monitors' period, noise, dropout, delay and detail.
        seed: The seed of the run.
        receive: Called with each message, when it reaches the manager.
        of_tasks: Whether to read the tasks and chains too, and not only the nodes.
        for_users: Whether to probe even the channels that no bundled part reads.
    """

    def __init__(
        self,
        cluster: Cluster,
        settings: Monitoring,
        seed: int,
        receive: Receive,
        of_tasks: bool,
        for_users: bool,
    ) -> None:
        self._receive = receive
        self._cluster = cluster
        self._settings = settings
        self._of_tasks = of_tasks
        self._all_nodes = np.ones(len(cluster.nodes), bool)
        self._shown = {
            name for name, each in CHANNELS.items() if shows(settings.detail, each.detail)
        }
        self._node_noise = _noise(stream(seed, "node monitors"), settings.noise, len(cluster.nodes))
        # Noise is drawn for every replica that a task could have, wherever it is. So the draws do
        # not depend on the placement, and every manager meets the same noise.
        replicas = cluster.actions.most_replicas(task.spec.max_replicas for task in cluster.tasks)
        shape = meters.NOISY_ROWS, len(cluster.tasks), replicas
        self._task_noise = _noise(stream(seed, "task monitors"), settings.noise, *shape)
        self._dropouts = stream(seed, "monitor dropouts")
        wanted = [name for name in PROBES if for_users or not CHANNELS[name].is_for_users]
        self._probes = {name: self._probe(name, seed) for name in wanted if name in self._shown}
        has_chains = of_tasks and cluster.chains
        self._chains = ChainMonitors(cluster, settings.noise, seed) if has_chains else None
        # Each departure waits here, with the nodes that the task left, until one of them reports.
        self._unreported: list[tuple[DepartureNotice, list[int]]] = []
        cluster.on_arrival, cluster.on_departure = self._arrived, self._departed

    def report(self) -> Process:
        """Send readings in each period, for ever.

        Yields:
            The wait until the next reading.
        """
        clock, settings = self._cluster.clock, self._settings
        # Without readings of tasks there is no manager to decide anything. Unless the readings are
        # delayed, they then need no event in the phase of decisions.
        is_at_once = not self._of_tasks and not settings.delay_ns
        while True:
            yield clock.after(settings.period_ns, Phase.MEASURE)
            if is_at_once:
                self._receive(self._read())
            else:
                arrival = clock.after(settings.delay_ns, Phase.DECIDE)
                arrival.callbacks.append(partial(_deliver, self._receive, self._read()))

    def _arrived(self, task: Task) -> None:
        self._receive(Request(task.index))

    def _departed(self, task: Task) -> None:
        """Withdraw a waiting task's request at once, or keep a departure for the next reading."""
        if task.left == [LOBBY]:
            self._receive(Request(task.index, withdrawn=True))
        else:
            notice = DepartureNotice(task.index, self._cluster.clock.now_ns)
            self._unreported.append((notice, task.left))

    def _departures(self, delivered: np.ndarray) -> tuple[DepartureNotice, ...]:
        """Return the departures from any node whose reading is not lost in this period."""
        pending = self._unreported
        self._unreported = []
        reported = []
        for departure, nodes in pending:
            if any(delivered[node] for node in nodes):
                reported.append(departure)
            else:
                self._unreported.append((departure, nodes))
        return tuple(reported)

    def _read(self) -> Readings:
        """Return the readings of the period that ends now."""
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
        if not self._of_tasks:
            return Readings(cluster.clock.now_ns, heard, cpu, misses, None, departures)
        tasks = self._read_tasks(heard)
        chains = self._chains.read(heard) if self._chains else None
        probed: dict[str, Any] = {
            name: np.where(heard, values, np.nan) for name, values in self._probed("node")
        }
        return Readings(
            cluster.clock.now_ns, heard, cpu, misses, tasks, departures, chains, **probed
        )

    def _read_tasks(self, heard: np.ndarray) -> TaskReadings:
        """Return the readings of each replica that can be seen, and reset the meters of all."""
        state, tasks = self._cluster.tables.arrays, len(self._cluster.tasks)
        # The kernel fills these arrays. `places` and `values` get a column for each seen replica.
        most = len(state.replicas)
        inputs = np.empty(tasks)
        places = np.empty((3, most), np.int64)
        values = np.empty((len(meters.METERED), most))
        period_ns, noise = self._settings.period_ns, next(self._task_noise)
        seen = meters.read_tasks(state, period_ns, noise, heard, inputs, places, values)
        task, node, rank = places[:, :seen]  # `rank` is a replica's position among its task's.
        metered = {"input": inputs, **dict(zip(meters.METERED, values[:, :seen], strict=True))}
        found = {name: each for name, each in metered.items() if name in self._shown}
        if self._probes:
            is_heard = np.empty(tasks, bool)
            meters.find_heard_tasks(state, heard, is_heard)
            found |= {name: np.where(is_heard, each, np.nan) for name, each in self._probed("task")}
            found |= {name: each[task, rank] for name, each in self._probed("replica")}
        return TaskReadings.of(tasks, task=task, node=node, first=rank == 0, **found)

    def _probe(self, name: str, seed: int) -> Iterator[np.ndarray]:
        """Yield a probe's values in each period, with their noise."""
        sigma = self._settings.noise if CHANNELS[name].is_noisy else 0.0
        rng = stream(seed, "channel", name)
        for values in PROBES[name](self._cluster):
            if sigma:
                values = values * rng.normal(1, sigma, values.shape).clip(meters.LEAST_NOISE_FACTOR)
            yield values

    def _probed(self, of: str) -> list[tuple[str, np.ndarray]]:
        """Return the name and the next values of each probe of one kind.

        `of` is "node", "task" or "replica". Call this once a period for each kind.
        """
        probes = self._probes.items()
        return [(name, next(probe)) for name, probe in probes if CHANNELS[name].of == of]


def _noise(rng: np.random.Generator, sigma: float, *shape: int) -> Iterator[np.ndarray]:
    """Return an endless iterator over each period's noise factors, as arrays of this shape."""
    if not sigma:
        return repeat(np.ones(shape))
    return (rng.normal(1, sigma, shape) for _ in count())


def _deliver(receive: Receive, readings: Readings, _: object) -> None:
    receive(readings)
