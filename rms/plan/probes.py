"""Tests a suspect by changing its level: work follows the level, and a spinning thread does not."""

from dataclasses import dataclass

from qosdx.rms.model.draft import Draft
from qosdx.rms.repository import Repository

# A probe holds the task at its lowest level for the first half of each cycle. These are in periods.
_CYCLE, _LONGEST_PROBE, _LONGEST_WAIT = 4, 10, 4
# While the trouble lasts, a probe is repeated after so many periods, then twice as many, and so on.
_FIRST_RETEST = 60
# The answer matters if the trouble would cost this share of a restart within the restart's horizon.
_MATTERS = 0.08


@dataclass
class _Inquiry:
    """The probes of one task, since it began to stand out."""

    since_ns: int
    began_ns: int  # The latest probe began then.
    probes: int = 1


class Probes:
    """Decides which suspects are probed, and for which of them other actions wait."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._period_ns = repository.monitoring.period_ns
        self._inquiries: dict[int, _Inquiry] = {}
        self._suffered: dict[int, float] = {}  # This is in utility times nanoseconds.

    def count_trouble(self, draft: Draft) -> None:
        """Add up what each suspect's nodes have lost. Call this once after each reading."""
        suffered = {}
        for task in self._testable():
            lost = draft.shortfall_around(draft.hosts(task)) * self._period_ns
            suffered[task] = self._suffered.get(task, 0.0) + lost
        self._suffered = suffered

    def is_sure_enough(self, task: int) -> bool:
        """Tell whether a diagnosis justifies a restart.

        Waiting for certainty has its price, so the bar falls as the trouble costs more and more.
        Once that has cost as much as a restart, any chance that pays is enough.
        """
        repository = self._repository
        if task not in repository.beliefs.testable:
            return True
        bearable = repository.stakes[task] * repository.actions.restart_ns
        patience = max(0.0, 1 - self._suffered.get(task, 0.0) / bearable) if bearable else 0.0
        return bool(repository.beliefs.spin_chance[task] >= repository.settings.sure * patience)

    def levels(self, draft: Draft) -> dict[int, int]:
        """Return the level at which each probed task is to run in the next period."""
        found = {}
        for task in self._testable():
            self._begin_if_due(task, draft)
            age = self._age(task)
            if age is None or not self._goes_on(task, age):
                continue
            if age % _CYCLE < _CYCLE // 2:
                found[task] = 0
            elif self._repository.level[task] == 0:
                found[task] = 1
        return found

    def is_awaited(self, task: int, draft: Draft) -> bool:
        """Tell whether the task's diagnosis is about to be settled, so that it pays to wait."""
        if task not in self._repository.beliefs.testable:
            return False
        self._begin_if_due(task, draft)
        age = self._age(task)
        is_first = age is not None and self._inquiries[task].probes == 1
        return is_first and age is not None and age < _LONGEST_WAIT and self._is_open(task)

    def _testable(self) -> list[int]:
        """A task that has just been restarted, or has left, is no longer among them."""
        testable = self._repository.beliefs.testable
        return [task for task in self._repository.standing_out if task in testable]

    def _is_open(self, task: int) -> bool:
        sure, chance = self._repository.settings.sure, self._repository.beliefs.spin_chance[task]
        return bool(1 - sure < chance < sure)

    def _goes_on(self, task: int, age: int) -> bool:
        """A probe ends with the answer, but one that checks an answer lasts for a whole cycle."""
        is_retest = self._inquiries[task].probes > 1
        return age < _LONGEST_PROBE and (self._is_open(task) or (is_retest and age < _CYCLE - 1))

    def _age(self, task: int) -> int | None:
        """Return for how many periods the task's latest probe has run, if it has had any."""
        inquiry = self._inquiries.get(task)
        if inquiry is None or inquiry.since_ns != self._repository.standouts.tasks[task].since_ns:
            return None
        return round((self._repository.now_ns - inquiry.began_ns) / self._period_ns)

    def _begin_if_due(self, task: int, draft: Draft) -> None:
        repository, age = self._repository, self._age(task)
        standout = repository.standouts.tasks[task]
        probes = 0 if age is None else self._inquiries[task].probes
        waited = standout.readings if age is None else age
        is_first = age is None and self._is_open(task)
        # No answer to a probe could change a diagnosis that is certain.
        is_retest = (
            waited >= _FIRST_RETEST << max(0, probes - 1)
            and 0 < repository.beliefs.spin_chance[task] < 1
        )
        if (is_first or is_retest) and self._is_worth_it(task, draft):
            probes = 1 if is_first else max(2, probes + 1)
            self._inquiries[task] = _Inquiry(standout.since_ns, repository.now_ns, probes)

    def _is_worth_it(self, task: int, draft: Draft) -> bool:
        repository, spec = self._repository, self._repository.tasks[task]
        costs = repository.actions
        if len(spec.levels) == 1 or task in repository.busy or (spec.hard and costs.qos_pause_ns):
            return False
        trouble = draft.shortfall_around(draft.hosts(task)) * repository.settings.restart_horizon_ns
        return trouble > _MATTERS * repository.stakes[task] * costs.restart_ns
