"""What a manager is, and the bundled ones by name."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Protocol

from qosdx.rms.actions import Plan
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plan.first_fit import FirstFit
from qosdx.rms.plan.planner import Planner
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management


class Manager(Protocol):
    """What answers alarms and admits tasks. Any object with these two methods is one."""

    def plan(self, repository: Repository, alarm: Alarm, first: Collection[str] | None, /) -> Plan:
        """The actions that answer an alarm. A move or restart of a busy task is skipped.

        `first` holds the kinds of action that fit the diagnosed cause. It is None without a
        diagnosis, for an unknown cause, and now and then while a node's trouble lasts.
        """

    def admit(self, repository: Repository, task: int, /) -> Plan:
        """An "admit" action for a waiting task. After `Plan()` it is asked again each period."""


# The last four differ only in who tells them the cause: nobody, a model, the truth, or a liar.
MANAGERS: dict[str, Callable[[Management], Manager | None]] = {
    "none": lambda settings: None,
    "first-fit": FirstFit,
    "exhaustive": partial(Planner, exhaustive=True),
    "blind": Planner,
    "diagnosed": Planner,
    "oracle": Planner,
    "wrong": Planner,
}
