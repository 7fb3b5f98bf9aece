"""Finds the nodes that should be reviewed at once, because there is news of a suspect on them.

A *review* is an alarm that is not urgent, and normally comes only every `manager.review`. A
*suspect* here is a task that stands out, by using far more than expected. There is news when a
suspect is new, grows, ends an action or stops standing out, and when its diagnosis changes.
"""

from typing import NamedTuple

from qosdx.rms.repository import Repository

# The planner waits for and probes a new suspect during this many readings, so each of them counts
# as news.
_YOUNG = 8
# After that, it is news if the suspect's ratio grows by the factor `_GROWTH`, or if its chance of
# having a spinning thread changes by `_CHANGE_OF_MIND`.
_GROWTH, _CHANGE_OF_MIND = 1.25, 0.3


class _Reported(NamedTuple):
    """What was known of a suspect when it was last news."""

    ratio: float  # This is its CPU over the expected CPU.
    spin_chance: float  # This is the chance that one of its threads spins.
    is_busy: bool  # It was being moved or restarted.
    hosts: tuple[int, ...]


class SuspectNews:
    """A watcher of the tasks that stand out, which remembers what it last reported of each."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._reported: dict[int, _Reported] = {}

    def stirred_nodes(self) -> list[int]:
        """Return the nodes that have news at this reading. Call this once after each reading."""
        repository = self._repository
        nodes: list[int] = []
        for task in self._reported.keys() - repository.standing_out:
            nodes += self._reported.pop(task).hosts
        for task in repository.standing_out:
            standout, hosts = repository.standouts.tasks[task], repository.hosts[task]
            chance = repository.beliefs.spin_chance.item(task)
            now = _Reported(standout.ratio, chance, task in repository.busy, hosts)
            if standout.readings <= _YOUNG or _differ(self._reported.get(task), now):
                self._reported[task] = now
                if not now.is_busy:
                    nodes += hosts
        return nodes


def _differ(then: _Reported | None, now: _Reported) -> bool:
    """Return whether a suspect has changed enough since it was last reported to be news."""
    if then is None or then.is_busy != now.is_busy:
        return True
    has_grown = now.ratio > _GROWTH * then.ratio
    return has_grown or abs(now.spin_chance - then.spin_chance) > _CHANGE_OF_MIND
