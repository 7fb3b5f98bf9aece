"""Alarms for a chain that is late, or is forecast to be."""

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

    Programs unpack an alarm into three values, so the chain is no field of the tuple. The methods
    that a tuple derives from its fields therefore take it into account by hand.
    """

    _chain: int

    @classmethod
    def of(cls, chain: int, time_ns: int, node: int, kind: str) -> "ChainAlarm":
        alarm = cls(time_ns, node, kind)
        alarm._chain = chain
        return alarm

    @property
    def chain(self) -> int:
        return self._chain

    def _replace(self, **changes: Any) -> "ChainAlarm":
        chain = changes.pop("chain", self._chain)
        return self.of(chain, *Alarm(*self)._replace(**changes))

    __replace__ = _replace  # for `copy.replace`

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ChainAlarm) and (*self, self.chain) == (*other, other.chain)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((*self, self._chain))

    def __repr__(self) -> str:
        return f"{Alarm(*self)!r}".removesuffix(")") + f", chain={self._chain})"


class ChainAlarmRaiser:
    """The only writer of the repository's `chain_margin` and `chain_is_steady`."""

    def __init__(self, repository: Repository, settings: Management, fits_levels: bool) -> None:
        self._backoff = Backoff(settings.settle_ns, fits_levels)
        self._repository = repository
        self._settings = settings
        count = len(repository.chains)
        self._deadlines_ns = np.array([chain.deadline_ns for chain in repository.chains])
        # The age of periodic data jumps when a job is lost, and shows no trend before. So only
        # graphs are forecast, and the nodes' own alarms warn of trouble for periodic stages.
        self._is_graph = np.array([not chain.is_periodic for chain in repository.chains], bool)
        self._next_ns = np.zeros(count, np.int64)  # the earliest time of each one's next alarm
        self._forecast = Holt()
        self._latency = np.full(count, np.nan)  # as a share of the deadline, at the last reading
        self._late = self._will_be_late = np.zeros(count, bool)
        self._lacking = np.zeros(count, bool)  # a process, at the last reading
        self._starting = np.zeros(count, bool)  # a stage, at any time in the last period

    def update(self) -> None:
        """Assess the chains. Call once after each reading, when the nodes have been assessed."""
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
        """The nodes' alarms, and at most one for each chain. Reviews of its nodes can wait."""
        now_ns = self._repository.now_ns
        alarms: list[ChainAlarm] = []
        is_due = (self._late | self._will_be_late) & (self._next_ns <= now_ns)
        for chain in np.flatnonzero(is_due).tolist():
            kind = "chain_late" if self._late[chain] else "chain_forecast"
            if (node := self._furthest_behind(chain)) is not None:
                alarms.append(ChainAlarm.of(chain, now_ns, node, kind))
        alarmed = {node for each in alarms for node in self._repository.nodes_of(each.chain)}
        return [each for each in of_nodes if each.urgent or each.node not in alarmed] + [*alarms]

    def hold(self, alarm: Alarm, until_ns: int) -> None:
        """Raise no alarm for the chain while this one is being diagnosed."""
        self._next_ns[alarm.chain] = until_ns

    def answered(self, alarm: Alarm, actions: Sequence[Action]) -> None:
        """One that led to nothing waits before it repeats."""
        if pause_ns := self._backoff.pause_ns(alarm.chain, alarm.time_ns, actions):
            self._next_ns[alarm.chain] = alarm.time_ns + pause_ns

    def _is_steady(self, chain: int, read_ns: int) -> bool:
        """Whether the period shows the chain as it is: no action on a stage has disturbed it."""
        allocation, spec = self._repository.allocation, self._repository.chains[chain]
        began_ns = read_ns - self._repository.monitoring.period_ns
        if spec.is_periodic:  # Its output shows a change only once new data have come through.
            began_ns -= spec.deadline_ns
        return not any(
            stage in allocation.busy or allocation.task_changed_ns[stage] > began_ns
            for stage in spec.stages
        )

    def _lack_processes(self) -> np.ndarray:
        """Tell of each chain whether a stage is starting, so that its node shows no process."""
        repository, readings = self._repository, self._repository.readings
        assert readings and readings.tasks
        heard, hosts = readings.heard.tolist(), repository.hosts
        seen = set(zip(readings.tasks.task.tolist(), readings.tasks.node.tolist(), strict=True))
        lacking = [
            [
                stage
                for stage in chain.stages
                for node in hosts[stage]
                if heard[node] and (stage, node) not in seen
            ]
            for chain in repository.chains
        ]
        return np.array([bool(stages) for stages in lacking])

    def _furthest_behind(self, chain: int) -> int | None:
        """A lost node, or that of the stage with the longest delay.

        None while it is in doubt whether a node is lost, and while a stage is starting or absent.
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
