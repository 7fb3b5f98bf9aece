"""What a manager is, and the bundled ones by name."""

from collections.abc import Callable, Collection
from enum import Enum, auto
from functools import partial
from typing import NamedTuple, Protocol

from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plan.first_fit import FirstFit
from qosdx.rms.plan.planner import Planner
from qosdx.rms.plans import Plan
from qosdx.rms.repository import Repository


class Manager(Protocol):
    """A manager answers alarms and admits tasks. Any object with these two methods is one.

    It may have a third method, `every_period(repository)`. That is called after each reading,
    whether or not there is an alarm, and returns a `Plan` too.
    """

    def plan(self, repository: Repository, alarm: Alarm, first: Collection[str] | None, /) -> Plan:
        """Return the actions that answer an alarm. A move or restart of a busy task is skipped.

        `first` holds the kinds of action that suit the likeliest cause. It is None without a
        diagnosis, for an unknown cause, and now and then while a node's trouble lasts.
        `repository.diagnoses` holds the probabilities of all causes.
        """

    def admit(self, repository: Repository, task: int, /) -> Plan:
        """Return an "admit" action for a waiting task. After `Plan()` it is asked each period."""


class Source(Enum):
    """Where a manager's beliefs come from."""

    GUESS = auto()  # Nothing is diagnosed, and the manager goes by trial and error.
    MODEL = auto()  # A diagnoser answers from each snapshot.
    TRUTH = auto()  # The manager is told the true cause, as a control in an experiment.
    FALSEHOOD = auto()  # It is always told a false one, as the opposite control.


class BundledManager(NamedTuple):
    """A bundled manager is a way to plan, and a source of beliefs."""

    make: Callable[[], Manager | None]
    source: Source = Source.GUESS


MANAGERS = {
    "none": BundledManager(lambda: None),
    "first-fit": BundledManager(FirstFit),
    "exhaustive": BundledManager(partial(Planner, exhaustive=True)),
    "blind": BundledManager(Planner),
    "diagnosed": BundledManager(Planner, Source.MODEL),
    "oracle": BundledManager(Planner, Source.TRUTH),
    "wrong": BundledManager(Planner, Source.FALSEHOOD),
}


def source_of(manager: object) -> Source | None:
    """Return the source of a bundled manager's beliefs, given its name; or None for a user's."""
    return MANAGERS[manager].source if isinstance(manager, str) and manager in MANAGERS else None


def needs_a_model(manager: object) -> bool:
    """Tell whether a manager, or the one of this name, cannot run without a model."""
    return source_of(manager) is Source.MODEL


def takes_a_model(manager: object) -> bool:
    """Tell whether it has any use for a model. A user's manager may be given one."""
    return source_of(manager) in (Source.MODEL, None)
