"""Tests a suspect task by changing its level, which is called a *probe*.

A *suspect* is a task that uses far more CPU than expected. The excess may be real work, or a thread
that *spins* outside the task's jobs. Work follows the level and a spinning thread does not, so the
readings during a probe let the diagnoser tell the two apart. That avoids a needless restart. The
question is *open* while the chance of a spinning thread is between 1 - `manager.sure` and
`manager.sure`.
"""

from dataclasses import dataclass

from qosdx.rms.model.draft import Draft
from qosdx.rms.repository import Repository

# These are counted in periods. A probe holds the task at its lowest level for the first half of
# each `_CYCLE`, and ends after `_LONGEST_PROBE`. Other actions wait for it for `_LONGEST_WAIT`.
_CYCLE, _LONGEST_PROBE, _LONGEST_WAIT = 4, 10, 4
# While the trouble lasts, a probe is repeated after this many periods, and then that doubles.
_FIRST_RETEST = 60
# A probe is worthwhile only if, within the horizon of a restart, the trouble would cost this share
# of what a restart costs.
_MATTERS = 0.08


@dataclass
class _Inquiry:
    """The probes of one task, since it began to stand out."""

    since_ns: int  # The task began to stand out at this time.
    began_ns: int  # The latest probe began then.
    probes: int = 1  # This counts the probes. Any count above 1 means that the latest is a retest.


class Probes:
    """The part that decides which suspects are probed, and for which of them other actions wait."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._period_ns = repository.monitoring.period_ns
        self._inquiries: dict[int, _Inquiry] = {}
        # Each suspect's nodes have lost this much so far, in utility a second times nanoseconds.
        self._suffered: dict[int, float] = {}

    def count_trouble(self, draft: Draft) -> None:
        """Add up what each suspect's nodes have lost. Call this once after each reading."""
        suffered = {}
        for task in self._testable():
            lost = draft.shortfall_around(draft.hosts(task)) * self._period_ns
            suffered[task] = self._suffered.get(task, 0.0) + lost
        self._suffered = suffered

    def is_sure_enough(self, task: int) -> bool:
        """Return whether the chance of a spinning thread is high enough to justify a restart.

        The chance must reach `manager.sure` at first. Waiting for certainty has its price, so that
        bar falls as the trouble goes on. Once the trouble has cost as much as a restart, any chance
        is enough.
        """
        repository = self._repository
        if task not in repository.beliefs.testable:
            return True
        bearable = repository.stakes[task] * repository.actions.restart_ns
        patience = max(0.0, 1 - self._suffered.get(task, 0.0) / bearable) if bearable else 0.0
        return bool(repository.beliefs.spin_chance[task] >= repository.settings.sure * patience)

    def levels(self, draft: Draft) -> dict[int, int]:
        """Begin the probes that are due, and choose the levels that the probes call for.

        In the second half of a cycle, a task is only lifted off its lowest level. After that it is
        left out of the result, so that its level is fitted as usual.

        Returns:
            The level for the next period, by probed task.
        """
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
        """Return whether a first probe will soon settle the task's diagnosis, so waiting pays.

        This begins that probe if it is due.
        """
        if task not in self._repository.beliefs.testable:
            return False
        self._begin_if_due(task, draft)
        age = self._age(task)
        if age is None or self._inquiries[task].probes != 1:
            return False
        return age < _LONGEST_WAIT and self._is_open(task)

    def _testable(self) -> list[int]:
        """Return the suspects whose diagnosis a probe may change.

        A task that has just been restarted, or has left, has stopped standing out, and is left out.
        """
        testable = self._repository.beliefs.testable
        return [task for task in self._repository.standing_out if task in testable]

    def _is_open(self, task: int) -> bool:
        """Return whether the diagnosis is too unsure either way about a spinning thread."""
        sure, chance = self._repository.settings.sure, self._repository.beliefs.spin_chance[task]
        return bool(1 - sure < chance < sure)

    def _goes_on(self, task: int, age: int) -> bool:
        """Return whether a probe that has run for `age` periods continues.

        A probe ends as soon as the question is settled. A retest checks a settled answer, so it
        runs through the low half of its first cycle and the step back up in any case.
        """
        is_retest = self._inquiries[task].probes > 1
        return age < _LONGEST_PROBE and (self._is_open(task) or (is_retest and age < _CYCLE - 1))

    def _age(self, task: int) -> int | None:
        """Return for how many periods the task's latest probe has run, if it has had any."""
        inquiry = self._inquiries.get(task)
        if inquiry is None or inquiry.since_ns != self._repository.standouts.tasks[task].since_ns:
            return None
        return round((self._repository.now_ns - inquiry.began_ns) / self._period_ns)

    def _begin_if_due(self, task: int, draft: Draft) -> None:
        """Begin a first probe if the question is open, or a retest if the trouble has lasted."""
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
        """Return whether the task can be probed, and its trouble costs enough to justify that."""
        repository, spec = self._repository, self._repository.tasks[task]
        costs = repository.actions
        if len(spec.levels) == 1 or task in repository.busy or (spec.hard and costs.qos_pause_ns):
            return False
        trouble = draft.shortfall_around(draft.hosts(task)) * repository.settings.restart_horizon_ns
        return trouble > _MATTERS * repository.stakes[task] * costs.restart_ns
