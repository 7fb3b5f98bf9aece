"""The protocol of a manager, and the bundled managers by name.

A *manager* decides which actions answer an alarm, and where an arriving task goes. Its *beliefs*
are the probabilities that it gives to the causes of a problem.
"""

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
    """The protocol of a manager, which answers alarms and admits tasks.

    Any object with the methods `plan` and `admit` is a manager. It may have a third method,
    `every_period(repository)`, which returns a `Plan` too. That method is called after each
    reading, whether or not there is an alarm.

    A plan with a malformed or impossible action, such as a move of a pinned task, stops the run
    with an `InputError`.

    Examples:
        This manager drops the tasks of a node in trouble to their lowest levels:

        >>> import qosdx
        >>> from qosdx.rms import Action, Plan
        >>> class Lowering:
        ...     def plan(self, repository, alarm, first):
        ...         if not alarm.urgent:
        ...             return Plan()
        ...         here = repository.residents[alarm.node]
        ...         tasks = [task for task in here if repository.level[task] > 0]
        ...         return Plan(tuple(Action("lower_qos", task, level=0) for task in tasks))
        ...
        ...     def admit(self, repository, task):
        ...         return Plan((Action("admit", task, target=int(repository.cpu.argmin())),))
        >>> scenario = qosdx.load_scenario("first-look", {"duration": "17s"})
        >>> result = qosdx.run(scenario, manager=Lowering())
        >>> result.actions[["action", "task"]].to_numpy().tolist()
        [['lower_qos', 'video']]
    """

    def plan(self, repository: Repository, alarm: Alarm, first: Collection[str] | None, /) -> Plan:
        """Return the actions that answer an alarm.

        Args:
            repository: What is known of the cluster. Its `diagnoses` hold the probabilities of all
                causes.
            alarm: The alarm, with its node and its kind.
            first: The kinds of action to try first: the countermeasures of the likeliest cause,
                with `raise_qos` and `drop_replica`. It is None without a diagnosis, for an unknown
                cause, and once every `manager.widen_after` while a node's trouble lasts.

        Returns:
            The actions to start, or `Plan()` to do nothing. A move or a restart of a task that is
            in `repository.busy` is skipped.
        """

    def admit(self, repository: Repository, task: int, /) -> Plan:
        """Return a plan that places a task which waits for admission.

        Args:
            repository: What is known of the cluster.
            task: The index of the waiting task.

        Returns:
            A plan with an `admit` action for the task, or `Plan()` to let it wait. The manager is
            asked about a waiting task again in each period.
        """


class Source(Enum):
    """Where a manager's beliefs come from."""

    GUESS = auto()  # Nothing is diagnosed, and the manager goes by trial and error.
    MODEL = auto()  # A diagnoser answers from each snapshot.
    TRUTH = auto()  # The manager is told the true cause, as a control in an experiment.
    FALSEHOOD = auto()  # It is always told a false one, as the opposite control.


class BundledManager(NamedTuple):
    """A bundled manager is a way to plan, and a source of beliefs."""

    # This makes a new manager for each run. It returns None for the manager `none`.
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
    """Return whether `manager` is the name of a bundled manager that cannot run without a model."""
    return source_of(manager) is Source.MODEL


def takes_a_model(manager: object) -> bool:
    """Return whether a manager, given by name or as an object, can use a diagnoser's model.

    Any manager of a user's may be given one.
    """
    return source_of(manager) in (Source.MODEL, None)
