"""A manager's plan, and the record of each action that is started from one.

A *candidate* is an action that a manager considered for a plan. A *probe* is a change of a task's
level that is made to test whether the task's CPU follows it.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from qosdx.system.actions import Action


class Plan(NamedTuple):
    """A manager's answer: the actions to start now. `Plan()` does nothing.

    A plan is a named tuple, so `plan._replace(actions=...)` returns a changed copy.

    Attributes:
        actions: The actions, which are started in this order.
        candidates: The number of different actions that the manager scored. It is only reported.
        widened: Whether the manager looked beyond the countermeasures of the diagnosed cause. It is
            only reported.

    Examples:
        >>> from qosdx.rms import Action, Plan
        >>> plan = Plan((Action("migrate", task=1, target=0), Action("lower_qos", task=2, level=0)))
        >>> [action.kind for action in plan.actions]
        ['migrate', 'lower_qos']
        >>> Plan().actions
        ()
    """

    actions: tuple[Action, ...] = ()
    candidates: int = 0
    widened: bool = False


class Weighed(NamedTuple):
    """The candidates that the planner has looked at for one plan."""

    # Each move, replica and restart has its net utility, or NaN if that was not computed. For an
    # action that could not beat the best one, the figure is only an upper bound.
    actions: dict[Action, float]
    levels: set[tuple[int, int]]  # Each pair is a task, and a level that was tried for it.

    def plan(
        self, actions: tuple[Action, ...], probed: Collection[int] = (), widened: bool = False
    ) -> Plan:
        """Return a plan of the chosen actions that also holds these candidates.

        Args:
            actions: The chosen actions.
            probed: The tasks whose changes of level are probes.
            widened: Whether the search went beyond the countermeasures of the diagnosed cause.
        """
        plan = WeighedPlan(actions, len(self.actions) + len(self.levels), widened)
        plan.weighed, plan.probed = self, probed
        return plan


class WeighedPlan(Plan):
    """A plan that also holds the candidates from which it was chosen.

    Users' programs unpack a plan into three values, so the additions are not fields of the tuple.
    """

    weighed: Weighed | None = None
    probed: Collection[int] = ()  # The levels of these tasks are changed to test them.

    def _replace(self, **changes: Any) -> "WeighedPlan":
        """Return a changed copy that keeps the candidates, for a manager that wraps the planner."""
        plan = super()._replace(**changes)
        plan.weighed, plan.probed = self.weighed, self.probed
        return plan


@dataclass(slots=True)
class Enactment:
    """The record of an action that has been started."""

    action: Action
    start_ns: int
    alarm: int | None  # This is the number of the alarm that the action answers, if any.
    end_ns: int | None = None  # This is None while the action is under way.
    outcome: str = "under_way"  # At its end, this becomes "done" or "failed".
    is_probe: bool = False  # The level is changed to see whether the task's CPU follows.
