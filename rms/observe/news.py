"""Finds the nodes whose review should not wait, because there is news of a suspect on them."""

from typing import NamedTuple

from qosdx.rms.repository import Repository

_YOUNG = 8  # In so many readings, a new suspect is waited for and probed, so each may bring news.
# Later, its ratio must grow by this factor, or its chance of a spin change by this much.
_GROWTH, _CHANGE_OF_MIND = 1.25, 0.3


class _Reported(NamedTuple):
    """What was known of a suspect when it was last news."""

    ratio: float
    spin_chance: float
    is_busy: bool
    hosts: tuple[int, ...]


class SuspectNews:
    """Follows the tasks that stand out."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._reported: dict[int, _Reported] = {}

    def stirred_nodes(self) -> list[int]:
        """Return the nodes that have news at this reading. Call this once after each."""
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
                nodes += () if now.is_busy else hosts
        return nodes


def _differ(then: _Reported | None, now: _Reported) -> bool:
    if then is None or then.is_busy != now.is_busy:
        return True
    has_grown = now.ratio > _GROWTH * then.ratio
    return has_grown or abs(now.spin_chance - then.spin_chance) > _CHANGE_OF_MIND
