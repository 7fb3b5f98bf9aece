"""Keeps the manager's beliefs up to date, from findings or else by trial and error.

A *belief* gives the probability of each cause for a task, a node, a link or the cluster, and a
*finding* is a diagnoser's answer. A task *stands out* while it uses far more CPU or memory than
expected. For each such task, the keeper also concludes the chance that one of its threads *spins*,
which means that it burns CPU outside the task's jobs until a restart.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

from qosdx.rms.beliefs import FAULTY_PROCESS, MORE_WORK, Target
from qosdx.rms.diagnose.cases import Case, Snapshot
from qosdx.rms.estimates.hypotheses import OPEN, SPINS
from qosdx.rms.repository import Repository
from qosdx.system.causes import UNKNOWN

# A cause that has either of these countermeasures is a fault of a single task.
_OF_A_TASK = {"restart", "replicate"}


class BeliefKeeper:
    """The only writer of the repository's `beliefs`.

    A task's diagnosis holds while the task stands out, and until it is restarted. Any other
    target's diagnosis holds until its next one. A task that stands out without a diagnosis gets a
    guess.
    """

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._beliefs = repository.beliefs
        # Each task that stands out began to do so at this time.
        self._since_ns: dict[int, int] = {}
        # The beliefs about these tasks are diagnoses, and not guesses.
        self._diagnosed: set[int] = set()
        # This many restarts in a row have not cured the task.
        self._failures: Counter[int] = Counter()
        # This sums the share of misses on the task's node, times the period, since the task began
        # to stand out.
        self._missed_ns: dict[int, float] = {}

    def update(self) -> None:
        """Drop the beliefs that have expired, and guess for each task that has begun to stand out.

        Call this once after each reading.
        """
        repository, standouts = self._repository, self._repository.standouts.tasks
        readings = repository.readings
        assert readings is not None
        for task, since_ns in list(self._since_ns.items()):
            if not standouts[task].stands_out or standouts[task].since_ns != since_ns:
                del self._since_ns[task], self._missed_ns[task]
                self._diagnosed.discard(task)
                self._beliefs.forget(Target("task", task))
        for task in repository.standing_out:
            if task not in self._since_ns:
                self._since_ns[task], self._missed_ns[task] = standouts[task].since_ns, 0.0
                has_failed = repository.restart_failed(task)
                self._failures[task] = self._failures[task] + 1 if has_failed else 0
                self._guess(task)
            misses = readings.node_misses.item(repository.hosts[task][0])
            if misses > 0:  # It is NaN if the node was not heard.
                self._missed_ns[task] += misses * repository.monitoring.period_ns
            self._conclude(task)

    def adopt(self, snapshots: Iterable[Snapshot]) -> None:
        """Turn the findings on these snapshots into beliefs.

        Call this once the simulated time of the diagnosis has passed. A finding on a task that has
        stopped standing out is ignored.
        """
        for snapshot in snapshots:
            target, finding = snapshot.target, snapshot.finding
            if finding and target.kind != "task":
                self._beliefs.hold(target, finding.probabilities)
            elif finding and self._is_current(target.which):
                self._hold(target.which, finding.probabilities)

    def adopt_for_suspect(self, case: Case) -> None:
        """Apply the diagnosis of a whole alarm to the task that adds most to the node's load.

        This happens only if the causes that strike a single task together have a probability above
        one half. The task's belief is then those causes, scaled to add up to 1.
        """
        if case.finding is None or case.suspect is None or not self._is_current(case.suspect):
            return
        countermeasures = self._beliefs.countermeasures
        of_a_task = {
            cause: probability
            for cause, probability in case.finding.probabilities.items()
            if _OF_A_TASK.intersection(countermeasures.get(cause, ()))
        }
        whole = sum(of_a_task.values())
        if whole > 0.5:
            self._hold(case.suspect, {cause: part / whole for cause, part in of_a_task.items()})

    def _is_current(self, task: int) -> bool:
        """Return whether a task still stands out, which may have ended during its diagnosis."""
        return task in self._since_ns and self._repository.standouts.tasks[task].stands_out

    def _hold(self, task: int, probabilities: Mapping[str, float]) -> None:
        """Believe a task's diagnosis, or fall back on a guess if its cause is unknown."""
        if UNKNOWN in probabilities:
            self._guess(task)
        else:
            self._diagnosed.add(task)
            self._beliefs.hold(Target("task", task), probabilities)
        self._conclude(task)

    def _guess(self, task: int) -> None:
        """Believe that a restart may cure the task, unless a restart has already failed to."""
        chance = 0.0 if self._failures[task] else self._repository.settings.restart_chance
        self._diagnosed.discard(task)
        self._beliefs.hold(Target("task", task), {FAULTY_PROCESS: chance, MORE_WORK: 1 - chance})

    def _conclude(self, task: int) -> None:
        """Work out the chance that a thread of the task spins, from all that is known.

        A measurement counts most, then a failed restart, and then the diagnosis. Trouble that lasts
        too long discredits the last two. It also discredits a measurement that found no spinning
        thread, if that measurement has ended because the task has only one replica left.
        """
        repository, settings = self._repository, self._repository.settings
        verdict, failures = repository.hypotheses[task].verdict, self._failures[task]
        chance = self._beliefs.chance("restart", Target("task", task))
        is_doubted = self._has_lasted_too_long(task)
        is_measured = repository.monitoring.detail == "rich" or len(repository.hosts[task]) > 1
        is_testable = False
        if verdict == SPINS or (verdict != OPEN and (is_measured or not is_doubted)):
            chance = float(verdict == SPINS)
        elif is_doubted:
            chance = max(chance, settings.restart_chance)
        elif failures:
            chance = 0.0
        else:
            is_testable = task in self._diagnosed and settings.locates
        self._beliefs.conclude(task, chance, is_testable, is_doubted)

    def _has_lasted_too_long(self, task: int) -> bool:
        """Return whether a task's trouble has outlasted `doubt_after`, or cost a restart's time.

        Each restart that has failed doubles both limits.
        """
        repository, patience = self._repository, 2 ** self._failures[task]
        age_ns = repository.now_ns - self._since_ns[task]
        is_old = age_ns > patience * repository.settings.doubt_after_ns
        return is_old or self._missed_ns[task] > patience * repository.actions.restart_ns
