"""Turns the raw readings into time series, for methods that locate a fault from series alone.

Each series is one metric of one *target*: a task, a node, a link or the cluster. It is named
"target:metric", as in "video:cpu_pct".
"""

from collections.abc import Sequence
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.units import MS, SECOND
from qosdx.rms.beliefs import CLUSTER, Target
from qosdx.rms.repository import Repository
from qosdx.system.network import Ends, link_name
from qosdx.system.readings import TASK_CHANNELS, Readings, shows

# These lists are fixed, so that a new channel changes no series and no result of the suite.
_OF_TASK = (
    *("cpu_pct", "declared_cpu_pct", "memory_mb", "declared_mb", "miss_pct", "replicas"),
    *("host_cpu_pct", "host_miss_pct", "input", "job_cpu_pct", "item_cost", "latency_ms"),
)
_OF_NODE = ("cpu_pct", "declared_cpu_pct", "other_cpu_pct", "memory_mb", "miss_pct", "heartbeat")
_OF_CLUSTER = ("cpu_pct", "declared_cpu_pct", "miss_pct")
_OF_LINK = ("latency_ms", "lost_pct", "messages")
# A series keeps this many decimals. That is below any monitor's noise, and it hides the rounding
# errors of differences, which a method that ignores units would take for changes.
_DECIMALS = 4
_IDLE_LINK = nan, nan, 0.0  # These are the values of `_OF_LINK` in a period without messages.


class Period(NamedTuple):
    """The values of all series at one reading."""

    time_ns: int
    # These are the metrics of the tasks, then of the nodes, then of the cluster.
    values: np.ndarray
    # These are the metrics of each link that carried messages.
    links: dict[Ends, tuple[float, float, float]]


class SeriesMaker:
    """The maker of series: `take` splits one reading by target, and `table` joins the readings.

    Attributes:
        names: The name of each target in the series. A link becomes a target once a chain has used
            it.
    """

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self.names: dict[Target, str] = {}
        self._taken: set[str] = set()
        self._columns: list[str] = []
        self._column_index = pd.Index([])
        self._links: list[Ends] = []

        detail = repository.monitoring.detail
        hidden = {each.column for each in TASK_CHANNELS.values() if not shows(detail, each.detail)}
        is_shown = []
        for index, task in enumerate(repository.tasks):
            lacking = hidden | ({"latency_ms"} if task.chain is None else set())
            self._add(Target("task", index), task.name, [m for m in _OF_TASK if m not in lacking])
            is_shown.append([metric not in lacking for metric in _OF_TASK])
        self._is_shown = np.array(is_shown, bool).reshape(-1, len(_OF_TASK))
        for index, node in enumerate(repository.nodes):
            self._add(Target("node", index), node.name, _OF_NODE)
        self._add(CLUSTER, "cluster", _OF_CLUSTER)

    def take(self, readings: Readings) -> Period:
        """Return all series' values at one reading. Call this before the manager acts on it."""
        repository, seen = self._repository, readings.tasks
        assert seen is not None
        declared = repository.allocation.running_cpu[seen.task]
        declared_pct = 100 * declared / repository.declared_nodes.capacity[seen.node]
        tasks = self._of_tasks(readings, declared_pct)
        nodes = self._of_nodes(readings, declared_pct)
        heard = max(1, np.count_nonzero(readings.heard))
        cluster = [np.nansum(nodes[metric]) / heard for metric in _OF_CLUSTER]
        values = [
            np.column_stack([tasks[metric] for metric in _OF_TASK])[self._is_shown],
            np.column_stack([nodes[metric] for metric in _OF_NODE]).ravel(),
            cluster,
        ]
        return Period(readings.time_ns, np.concatenate(values), self._of_links(readings))

    def table(self, periods: Sequence[Period]) -> pd.DataFrame:
        """Return a table of the periods, indexed by time in seconds, with one column per series."""
        if len(self._column_index) != len(self._columns):
            self._column_index = pd.Index(self._columns)
        links = [[each.links.get(ends, _IDLE_LINK) for ends in self._links] for each in periods]
        blocks = [each.values for each in periods], np.reshape(links, (len(periods), -1))
        times = pd.Index([each.time_ns / SECOND for each in periods], name="time")
        return pd.DataFrame(np.hstack(blocks).round(_DECIMALS), times, self._column_index.copy())

    def _add(self, target: Target, name: str, metrics: Sequence[str]) -> None:
        """Give a target a unique name, and a column for each of its metrics."""
        while name in self._taken:  # A scenario may give a task and a node the same name.
            name = f"{name} ({target.kind})"
        self._taken.add(name)
        self.names[target] = name
        self._columns += [f"{name}:{metric}" for metric in metrics]

    def _of_tasks(self, readings: Readings, declared_pct: np.ndarray) -> dict[str, np.ndarray]:
        """Return each metric in `_OF_TASK` as an array by task.

        CPU and memory are summed over the replicas that were seen. Misses, the cost per item and
        the host's metrics are those of the first replica.
        """
        seen, count = readings.tasks, len(self._repository.tasks)
        assert seen is not None
        replicas = np.bincount(seen.task, minlength=count)

        def total(values: np.ndarray) -> np.ndarray:
            return np.where(replicas, np.bincount(seen.task, values, count), nan)

        def of_first(values: np.ndarray) -> np.ndarray:
            found = np.full(count, nan)
            found[seen.task[seen.first]] = values[seen.first]
            return found

        return {
            "cpu_pct": total(100 * seen.cpu),
            "declared_cpu_pct": total(declared_pct),
            "memory_mb": total(seen.memory_mb),
            "declared_mb": total(seen.declared_mb),
            "miss_pct": of_first(100 * seen.replica_misses),
            "replicas": replicas,
            "host_cpu_pct": of_first(100 * readings.node_cpu[seen.node]),
            "host_miss_pct": of_first(100 * readings.node_misses[seen.node]),
            "input": seen.input,
            "job_cpu_pct": total(100 * seen.job_cpu),
            "item_cost": of_first(seen.item_cost),
            "latency_ms": readings.chains.stage_ns / MS if readings.chains else np.full(count, nan),
        }

    def _of_nodes(self, readings: Readings, declared_pct: np.ndarray) -> dict[str, np.ndarray]:
        """Return each metric in `_OF_NODE` as an array by node."""
        seen, heard = readings.tasks, readings.heard
        assert seen is not None

        def total(values: np.ndarray) -> np.ndarray:
            return np.where(heard, np.bincount(seen.node, values, len(heard)), nan)

        return {
            "cpu_pct": 100 * readings.node_cpu,
            "declared_cpu_pct": total(declared_pct),
            "other_cpu_pct": 100 * (readings.node_cpu - total(seen.cpu)),
            "memory_mb": total(seen.memory_mb),
            "miss_pct": 100 * readings.node_misses,
            "heartbeat": heard,
        }

    def _of_links(self, readings: Readings) -> dict[Ends, tuple[float, float, float]]:
        """Return the values of the links that were read, and make targets of any new ones."""
        repository, found = self._repository, {}
        for link in readings.chains.links if readings.chains else ():
            messages = link.arrived + link.lost
            found[link.ends] = link.delay_ns / MS, 100 * link.lost / messages, float(messages)
        planned = [ends for at in range(len(repository.chains)) for ends in repository.links_of(at)]
        for ends in sorted({*found, *planned}.difference(self._links)):
            name = link_name(ends, [node.name for node in repository.nodes])
            self._add(Target("link", ends), name, _OF_LINK)
            self._links.append(ends)
        return found
