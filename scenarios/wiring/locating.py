"""Lets a manager diagnose with a locator, which reads raw series in place of snapshots.

A *locator*, or method on series, is given the monitors' readings from before and since the start of
some trouble, and ranks all targets by how likely they are to be faulty. A *trouble* is either one
task that *stands out*, by using far more CPU or memory than expected, or one spell of alarms on a
node or a chain. This module keeps the readings, asks the locator, and turns its ranking into a
finding about the suspect that the manager has asked about.
"""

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

# The five numbers below count monitor periods.
_SHOWN = 60  # The locator sees at most this many readings since the trouble began, the latest.
# While a trouble is younger than `_YOUNG`, it is ranked at every reading, because the manager makes
# its decisions then. Later it is ranked only once in `_THINNED` readings.
_YOUNG, _THINNED = 15, 5
_LAG = 2  # An alarm comes about this long after the change that raises it.
_CALM = 30  # An urgent alarm starts a new trouble if there has been none for this long.
_TOO_EARLY = Finding(UNKNOWN, 1.0, "there is no reading from before the trouble", {UNKNOWN: 1.0})


@dataclass
class _Trouble:
    """One task that stands out, or one spell of alarms, with the locator's latest ranking.

    Attributes:
        start_ns: When the trouble began, as far as the manager can tell.
        before: The readings from before that time, which show what is normal.
        urgent_ns: When the spell's latest urgent alarm came.
        ranking: The locator's latest answer, or None if it has not been asked yet.
        ranked_ns: The time of the last reading that this answer is based on.
    """

    start_ns: int
    before: list[Period]
    urgent_ns: int
    ranking: Ranking | None = None
    ranked_ns: int = 0


class SeriesSource:
    """A manager's source of findings that asks a locator to rank all targets.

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
        """Keep one period's readings. Call this before the manager receives them."""
        self._periods.append(self._maker.take(readings))

    def __call__(self, alarm: Alarm | None, snapshot: Snapshot) -> Finding:
        """Return the finding for a snapshot's target. The snapshot's features are not used."""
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
        """Return a snapshot's suspect or, for a whole alarm, its node, tasks and the cluster."""
        if not snapshot.is_of_whole_alarm:
            return [snapshot.target]
        residents = self._repository.residents[snapshot.target.which]
        return [snapshot.target, *(Target("task", task) for task in residents), CLUSTER]

    def _trouble_of_task(self, task: int) -> _Trouble:
        """Return the trouble of a task, which is new each time that it begins to stand out."""
        since_ns = int(self._repository.standouts.tasks[task].since_ns)
        start_ns = since_ns - self._repository.monitoring.delay_ns
        if task not in self._of_tasks or self._of_tasks[task].start_ns != start_ns:
            self._of_tasks[task] = self._new_trouble(start_ns)
        return self._of_tasks[task]

    def _trouble_at(self, alarm: Alarm) -> _Trouble:
        """Return the spell of alarms to which this alarm belongs, or start a new one."""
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
        """Return the trouble's ranking, made anew if the last is too old or lacks this target."""
        now_ns = self._periods[-1].time_ns
        is_young = now_ns - trouble.start_ns < _YOUNG * self._period_ns
        periods_apart = 1 if is_young else _THINNED
        is_due = now_ns - trouble.ranked_ns >= periods_apart * self._period_ns
        if is_due or trouble.ranking is None or name not in trouble.ranking.scores:
            since = [each for each in self._periods if each.time_ns >= trouble.start_ns]
            series = self._maker.table([*trouble.before, *since[-_SHOWN:]])
            trouble.ranking = self._model.ranking(series, trouble.start_ns / SECOND)
            trouble.ranked_ns = now_ns
        return trouble.ranking

    def _finding(self, ranking: Ranking, name: str) -> Finding:
        """Return the finding that a ranking implies for the target of this name.

        If the locator names no cause, a target in the ranking's lower half is healthy, and any
        other has an unknown cause. For an unknown cause the manager makes the same guess as
        `blind`.
        """
        higher, tied, lower = ranking.rivals(name)
        place, places = higher + 1, len(ranking.scores)
        reason = f"{self._model.method} ranks {name} at {place} of {places}"
        if name in ranking.causes:
            probabilities = self._completed(ranking.causes[name])
        elif higher > lower:
            probabilities = {HEALTHY: 1.0}
        else:
            # The share of the other targets that rank lower serves as the probability of a fault,
            # so that the suspects keep the locator's order.
            standing = (lower + tied / 2) / (higher + tied + lower)
            probabilities = {UNKNOWN: standing, HEALTHY: 1 - standing}
            reason += ", and names no cause"
        cause = max(probabilities, key=probabilities.__getitem__)
        return Finding(cause, probabilities[cause], reason, probabilities)

    def _completed(self, causes: dict[str, float]) -> dict[str, float]:
        """Return a locator's weights for the causes as probabilities that add up to 1.

        A larger sum is scaled down, and the rest of a smaller one goes to "healthy". A cause that
        the manager does not know gets one warning.
        """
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
