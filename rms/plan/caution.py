"""The extra margin that `first-fit` keeps on a node that misses deadlines below the threshold.

A *margin* is a share of a node's CPU to keep free. A node can miss deadlines without being full
under rate-monotonic scheduling, or with tight deadlines. Such a reading is called a *surprise*. The
margin fades, so that levels can rise again. The more often it is needed, the more slowly it fades.
"""

import numpy as np

from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management

_SURPRISES = 2  # A margin takes this many surprises in a row, since one may be the tail of a burst.
_STEP = 0.03  # The margin holds the node this far below the load at which it missed.
_MOST = 0.5  # No margin is larger, since misses at so low a load have another cause.
# A margin fades by the factor e in `_FADES_IN` readings at first. Each relapse doubles that time,
# up to `_SLOWEST`.
_FADES_IN, _SLOWEST = 10, 1000
_NEGLIGIBLE = 0.005  # A margin below this is dropped.


class Caution:
    """The margins that surprising misses have called for.

    Attributes:
        margin: The share of each node's CPU to keep free.
    """

    def __init__(self, repository: Repository, settings: Management) -> None:
        self._repository = repository
        self._full = settings.overload - settings.headroom
        # This counts each node's surprises in a row.
        self._surprises = np.zeros(len(repository.nodes), int)
        self.forget()

    def forget(self) -> None:
        """Start again without margins."""
        self.margin = np.zeros(len(self._surprises))
        self._fades_in = np.full(len(self._surprises), _FADES_IN)

    def update(self, missing: np.ndarray) -> None:
        """Update the margins, given whether each node missed deadlines at the latest reading."""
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
        """Return whether a task would miss even alone on the node, so that no margin would help."""
        repository = self._repository
        return any(
            repository.is_hopeless(task, node, len(repository.hosts[task]))
            for task in repository.residents[node]
        )

    def _has_late_chain(self, node: int) -> bool:
        """Return whether the node has a triggered stage of a chain that missed instances.

        Those instances count as misses on this node, wherever they lost their time. A chain has a
        margin of its own, so the node needs none for it.
        """
        repository = self._repository
        seen = repository.readings.chains if repository.readings else None
        tasks = (repository.tasks[task] for task in repository.residents[node])
        graphs = (task.chain for task in tasks if task.is_triggered)
        return seen is not None and any(seen.missed[graph] for graph in graphs)
