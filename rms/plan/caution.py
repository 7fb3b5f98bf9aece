"""A margin of its own for a node that misses deadlines although its load is below the threshold.

That happens under rate-monotonic scheduling, or with tight deadlines. The margin fades, so that
levels can rise again; the more often it is needed, the more slowly.
"""

import numpy as np

from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management

_SURPRISES = 2  # readings in a row; one may be the tail of a burst
_STEP = 0.03  # how far below the load that missed the node is then held
_MOST = 0.5  # past this, misses have another cause than load
_FADES_IN, _SLOWEST = 10, 1000  # readings, to one part in e: at first, and after many relapses
_NEGLIGIBLE = 0.005


class Caution:
    """`margin` is the share of each node's CPU to keep free for this reason."""

    def __init__(self, repository: Repository, settings: Management) -> None:
        self._repository = repository
        self._full = settings.overload - settings.headroom
        self._surprises = np.zeros(len(repository.nodes), int)  # in a row
        self.forget()

    def forget(self) -> None:
        """Start again without margins."""
        self.margin = np.zeros(len(self._surprises))
        self._fades_in = np.full(len(self._surprises), _FADES_IN)

    def update(self, missing: np.ndarray) -> None:
        """Take in which nodes missed deadlines at this reading."""
        if not np.count_nonzero(missing) and not np.count_nonzero(self.margin):
            self._surprises.fill(0)
            return
        room = self._full - np.maximum(self._repository.cpu, self._repository.memory)
        surprising = missing & (room > 0)
        for node in np.flatnonzero(surprising).tolist():
            surprising[node] = not (self._has_hopeless_task(node) or self._has_late_chain(node))
        self._surprises = np.where(surprising, self._surprises + 1, 0)
        needed = self._surprises >= _SURPRISES
        slower = np.where(needed, np.minimum(2 * self._fades_in, _SLOWEST), self._fades_in)
        self._fades_in = np.where(self.margin > 0, slower, _FADES_IN)
        wanted = np.where(needed, np.minimum(_MOST, room + _STEP), 0)
        self.margin = np.maximum(wanted, self.margin * (1 - 1 / self._fades_in))
        self.margin[self.margin < _NEGLIGIBLE] = 0

    def _has_hopeless_task(self, node: int) -> bool:
        """Its misses are no surprise, and no margin would end them."""
        repository = self._repository
        return any(
            repository.is_hopeless(task, node, len(repository.hosts[task]))
            for task in repository.residents[node]
        )

    def _has_late_chain(self, node: int) -> bool:
        """Its instances miss here, wherever they lost their time. A chain has its own margin."""
        repository = self._repository
        seen = repository.readings.chains if repository.readings else None
        tasks = (repository.tasks[task] for task in repository.residents[node])
        graphs = (task.chain for task in tasks if task.is_triggered)
        return seen is not None and any(seen.missed[graph] for graph in graphs)
