"""A method on series as the source of a manager's findings."""

from __future__ import annotations

import warnings
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

from qosdx.core.errors import suggest
from qosdx.core.units import SECOND
from qosdx.rms.beliefs import CLUSTER, Target
from qosdx.rms.diagnose.cases import Finding, Snapshot
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.series import Period, SeriesMaker
from qosdx.rms.repository import Repository
from qosdx.scenarios.wiring.starts import BEFORE_INCIDENT
from qosdx.system.causes import HEALTHY, UNKNOWN
from qosdx.system.readings import Readings

if TYPE_CHECKING:
    from qosdx.diagnosis.locating.locator import SeriesModel
    from qosdx.diagnosis.locating.ranking import Ranking

# All of these count readings.
_SHOWN = 60  # Of the readings since the trouble began, the method sees so many of the latest.
# New trouble is ranked at every reading, since decisions are made then, and later at every fifth.
_YOUNG, _THINNED = 15, 5
_LAG = 2  # An alarm comes about this long after the change that raises it.
_CALM = 30  # An urgent alarm after so long without one tells of new trouble.
_TOO_EARLY = Finding(UNKNOWN, 1.0, "there is no reading from before the trouble", {UNKNOWN: 1.0})


@dataclass
class _Trouble:
    """One task that stands out, or one spell of alarms, and the method's latest word on it."""

    start_ns: int
    before: list[Period]
    urgent_ns: int  # The latest urgent alarm of the spell came then.
    ranking: Ranking | None = None
    ranked_ns: int = 0


class SeriesSource:
    """Asks a locator to rank all targets, and makes a finding of what it says about a suspect.

    The locator is told when the manager first saw the trouble, and never when a fault began.
    """

    def __init__(self, model: SeriesModel, repository: Repository) -> None:
        self._model = model.fresh()
        self._repository = repository
        self._period_ns = repository.monitoring.period_ns
        self._maker = SeriesMaker(repository)
        self._periods: deque[Period] = deque(maxlen=BEFORE_INCIDENT + _SHOWN)
        self._of_tasks: dict[int, _Trouble] = {}
        self._of_alarms: dict[tuple[str, int], _Trouble] = {}
        self._known_causes = {UNKNOWN, *repository.beliefs.countermeasures}

    def record(self, readings: Readings) -> None:
        """Take in a reading, before the manager does."""
        self._periods.append(self._maker.take(readings))

    def __call__(self, alarm: Alarm | None, snapshot: Snapshot) -> Finding:
        target = snapshot.target
        if target.kind == "task" and target.which in self._repository.standing_out:
            trouble = self._trouble_of_task(target.which)
        else:
            assert alarm is not None  # Only a task that stands out is diagnosed without an alarm.
            trouble = self._trouble_at(alarm)
        if not trouble.before:
            return _TOO_EARLY
        names = [self._maker.names[each] for each in self._targets_of(snapshot)]
        ranking = self._ranking(trouble, names[0])
        return self._finding(ranking, max(names, key=ranking.scores.__getitem__))

    def _targets_of(self, snapshot: Snapshot) -> list[Target]:
        """A whole alarm is about its node, the tasks there, and the cluster."""
        if not snapshot.is_of_whole_alarm:
            return [snapshot.target]
        residents = self._repository.residents[snapshot.target.which]
        return [snapshot.target, *(Target("task", task) for task in residents), CLUSTER]

    def _trouble_of_task(self, task: int) -> _Trouble:
        since_ns = int(self._repository.standouts.tasks[task].since_ns)
        start_ns = since_ns - self._repository.monitoring.delay_ns
        if task not in self._of_tasks or self._of_tasks[task].start_ns != start_ns:
            self._of_tasks[task] = self._new_trouble(start_ns)
        return self._of_tasks[task]

    def _trouble_at(self, alarm: Alarm) -> _Trouble:
        place = ("node", alarm.node) if alarm.chain is None else ("chain", alarm.chain)
        trouble, now_ns = self._of_alarms.get(place), self._periods[-1].time_ns
        if not trouble or (alarm.urgent and now_ns - trouble.urgent_ns > _CALM * self._period_ns):
            trouble = self._of_alarms[place] = self._new_trouble(now_ns - _LAG * self._period_ns)
        if alarm.urgent:
            trouble.urgent_ns = now_ns
        return trouble

    def _new_trouble(self, start_ns: int) -> _Trouble:
        before = [each for each in self._periods if each.time_ns < start_ns]
        return _Trouble(start_ns, before[-BEFORE_INCIDENT:], urgent_ns=-_CALM * self._period_ns)

    def _ranking(self, trouble: _Trouble, name: str) -> Ranking:
        """Return the trouble's ranking, anew if the last is too old or lacks this target."""
        now_ns = self._periods[-1].time_ns
        is_young = now_ns - trouble.start_ns < _YOUNG * self._period_ns
        is_due = now_ns - trouble.ranked_ns >= (1 if is_young else _THINNED) * self._period_ns
        if is_due or trouble.ranking is None or name not in trouble.ranking.scores:
            since = [each for each in self._periods if each.time_ns >= trouble.start_ns]
            series = self._maker.table([*trouble.before, *since[-_SHOWN:]])
            trouble.ranking = self._model.ranking(series, trouble.start_ns / SECOND)
            trouble.ranked_ns = now_ns
        return trouble.ranking

    def _finding(self, ranking: Ranking, name: str) -> Finding:
        """Without a cause, a target in the ranking's lower half is healthy, and any other unknown.

        For an unknown cause the manager makes the same guess as `blind`.
        """
        higher, tied, lower = ranking.rivals(name)
        reason = f"{self._model.method} ranks {name} at {higher + 1} of {len(ranking.scores)}"
        if name in ranking.causes:
            probabilities = self._completed(ranking.causes[name])
        elif higher > lower:
            probabilities = {HEALTHY: 1.0}
        else:
            standing = (lower + tied / 2) / (higher + tied + lower)  # It orders the suspects.
            probabilities = {UNKNOWN: standing, HEALTHY: 1 - standing}
            reason += ", and names no cause"
        cause = max(probabilities, key=probabilities.__getitem__)
        return Finding(cause, probabilities[cause], reason, probabilities)

    def _completed(self, causes: dict[str, float]) -> dict[str, float]:
        """Return probabilities that add up to 1. What is missing from that goes to `healthy`."""
        for cause in sorted(causes.keys() - self._known_causes):
            warnings.warn(
                f"{self._model.method} names the cause {cause!r}, which has no countermeasures, so "
                "any action may suit it. Correct it, or add it to manager.countermeasures. "
                + suggest(cause, sorted(self._known_causes)),
                stacklevel=1,
            )
            self._known_causes.add(cause)
        whole = sum(causes.values())
        if whole > 1:
            return {cause: weight / whole for cause, weight in causes.items()}
        return causes | {HEALTHY: causes.get(HEALTHY, 0.0) + 1 - whole}
