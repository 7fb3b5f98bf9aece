"""Raises the alarms of chains that are late, or are forecast to be.

A *chain* is a set of tasks, its *stages*, that pass data on under one end-to-end deadline. In a
*graph*, each stage is triggered by its inputs. In a *periodic* chain, each stage has its own
period, and the deadline limits the age of the data.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.backoff import Backoff
from qosdx.rms.observe.chain_signs import most_harmful_stage
from qosdx.rms.observe.detectors import Holt
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management
from qosdx.system.actions import Action


class ChainAlarm(Alarm):
    """An `Alarm` that also names a chain.

    Users' programs unpack an alarm into three values, so the chain is not a field of the tuple. The
    methods that a tuple derives from its fields are therefore overridden to include the chain.
    """

    _chain: int

    @classmethod
    def of(cls, chain: int, time_ns: int, node: int, kind: str) -> "ChainAlarm":
        """Return an alarm about the chain of this index."""
        alarm = cls(time_ns, node, kind)
        alarm._chain = chain
        return alarm

    @property
    def chain(self) -> int:
        """The index of the chain that the alarm is about."""
        return self._chain

    def _replace(self, **changes: Any) -> "ChainAlarm":
        chain = changes.pop("chain", self._chain)
        return self.of(chain, *Alarm(*self)._replace(**changes))

    __replace__ = _replace  # `copy.replace` calls this method.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ChainAlarm) and (*self, self.chain) == (*other, other.chain)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((*self, self._chain))

    def __repr__(self) -> str:
        return f"{Alarm(*self)!r}".removesuffix(")") + f", chain={self._chain})"


class ChainAlarmRaiser:
    """The part that raises the chains' alarms.

    It is the only writer of the repository's `chain_margin` and `chain_is_steady`. `fits_levels`
    says whether the manager fits the QoS levels in every period.
    """

    def __init__(self, repository: Repository, settings: Management, fits_levels: bool) -> None:
        self._backoff = Backoff(settings.settle_ns, fits_levels)
        self._repository = repository
        self._settings = settings
        count = len(repository.chains)
        self._deadlines_ns = np.array([chain.deadline_ns for chain in repository.chains])
        # The age of periodic data jumps when a job is lost, and shows no trend before. So only
        # graphs are forecast, and the nodes' own alarms warn of trouble for periodic stages.
        self._is_graph = np.array([not chain.is_periodic for chain in repository.chains], bool)
        # This is the earliest time of each chain's next alarm.
        self._next_ns = np.zeros(count, np.int64)
        self._forecast = Holt()
        # This is each chain's latency at the last reading, as a share of its deadline.
        self._latency = np.full(count, np.nan)
        self._late = self._will_be_late = np.zeros(count, bool)
        # A stage of the chain had no process at the last reading.
        self._lacking = np.zeros(count, bool)
        # A stage of the chain was starting at some time in the last period.
        self._starting = np.zeros(count, bool)

    def update(self) -> None:
        """Find the chains that are late or will be, and write their margins to the repository.

        Call this once after each reading, when the nodes have been assessed.
        """
        repository, settings, readings = self._repository, self._settings, self._repository.readings
        if readings is None or readings.chains is None:
            return
        seen, chains = readings.chains, repository.chains
        period_ns = repository.monitoring.period_ns
        lacking = self._lack_processes()
        steady = np.array([self._is_steady(at, readings.time_ns) for at in range(len(chains))])
        self._starting, self._lacking = lacking | self._lacking, steady & lacking
        is_measured = steady & self._is_graph
        latency = np.where(is_measured, seen.latency_ns / self._deadlines_ns, np.nan)
        change, self._latency = np.nan_to_num(latency - self._latency), latency
        growth = self._forecast.growth(change, settings.forecast_ns / period_ns)
        self._will_be_late = is_measured & (seen.worst_ns / self._deadlines_ns + growth > 1)

        self._late = steady & (seen.missed > settings.misses * seen.ended)
        repository.chain_margin = growth * self._will_be_late
        repository.chain_is_steady = steady & ~self._starting
        if np.count_nonzero(repository.silence):
            is_heard = [
                not repository.silence[repository.nodes_of(at)].any() for at in range(len(chains))
            ]
            repository.chain_is_steady &= is_heard

    def among(self, of_nodes: list[Alarm]) -> list[Alarm]:
        """Return the nodes' alarms, followed by at most one alarm for each chain.

        An alarm in `of_nodes` that is not urgent is dropped if its node carries an alarmed chain.
        """
        now_ns = self._repository.now_ns
        alarms: list[ChainAlarm] = []
        is_due = (self._late | self._will_be_late) & (self._next_ns <= now_ns)
        for chain in np.flatnonzero(is_due).tolist():
            kind = "chain_late" if self._late[chain] else "chain_forecast"
            node = self._furthest_behind(chain)
            if node is not None:
                alarms.append(ChainAlarm.of(chain, now_ns, node, kind))
        alarmed = {node for each in alarms for node in self._repository.nodes_of(each.chain)}
        return [each for each in of_nodes if each.urgent or each.node not in alarmed] + [*alarms]

    def hold(self, alarm: Alarm, until_ns: int) -> None:
        """Hold back the chain's further alarms until `until_ns`, while this one is diagnosed."""
        self._next_ns[alarm.chain] = until_ns

    def answered(self, alarm: Alarm, actions: Sequence[Action]) -> None:
        """Pause the chain's alarms if the actions that answered this one did nothing new."""
        if pause_ns := self._backoff.pause_ns(alarm.chain, alarm.time_ns, actions):
            self._next_ns[alarm.chain] = alarm.time_ns + pause_ns

    def _is_steady(self, chain: int, read_ns: int) -> bool:
        """Return whether no action on a stage disturbed the period that ended at `read_ns`."""
        allocation, spec = self._repository.allocation, self._repository.chains[chain]
        began_ns = read_ns - self._repository.monitoring.period_ns
        if spec.is_periodic:  # Its output shows a change only once new data have come through.
            began_ns -= spec.deadline_ns
        return not any(
            stage in allocation.busy or allocation.task_changed_ns[stage] > began_ns
            for stage in spec.stages
        )

    def _lack_processes(self) -> np.ndarray:
        """Return for each chain whether a stage is starting, so that its node shows no process."""
        repository, readings = self._repository, self._repository.readings
        assert readings and readings.tasks
        heard, hosts = readings.heard.tolist(), repository.hosts
        seen = set(zip(readings.tasks.task.tolist(), readings.tasks.node.tolist(), strict=True))

        def is_starting(stage: int) -> bool:
            return any(heard[node] and (stage, node) not in seen for node in hosts[stage])

        return np.array([any(map(is_starting, chain.stages)) for chain in repository.chains])

    def _furthest_behind(self, chain: int) -> int | None:
        """Return the node that a chain's alarm names: a lost node, or that of the worst stage.

        None means that no alarm is to be raised, since no action would help yet. That is so while a
        stage is absent or starting, and while it is in doubt whether a silent node is lost.
        """
        repository, stages = self._repository, self._repository.chains[chain].stages
        assert repository.readings and repository.readings.chains
        if not all(repository.hosts[stage] for stage in stages):
            return None
        if lost := [node for node in repository.nodes_of(chain) if repository.lost[node]]:
            return lost[0]
        if self._starting[chain]:
            return None
        for stage in stages:
            is_silent = repository.silence[list(repository.hosts[stage])].any()
            if is_silent and repository.readings.chains.lost_in_stage[stage]:
                return None
        return repository.hosts[most_harmful_stage(repository, chain)][0]
