"""A manager's plan, and the record of each action that is started from one."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from qosdx.system.actions import Action


class Plan(NamedTuple):
    """A manager's answer: the actions to start now, in order. `Plan()` does nothing."""

    actions: tuple[Action, ...] = ()
    candidates: int = 0  # The manager scored this many different actions.
    widened: bool = False  # It looked beyond the countermeasures of the diagnosed cause.


class Weighed(NamedTuple):
    """The candidates that the planner has looked at for one plan."""

    # Each move, replica and restart has its net utility, or NaN if that was not computed. For an
    # action that could not beat the best one, the figure is only an upper bound.
    actions: dict[Action, float]
    levels: set[tuple[int, int]]  # Each pair is a task, and a level that was tried for it.

    def plan(
        self, actions: tuple[Action, ...], probed: Collection[int] = (), widened: bool = False
    ) -> Plan:
        """Make the plan of the chosen actions, which remembers what they were chosen from."""
        plan = WeighedPlan(actions, len(self.actions) + len(self.levels), widened)
        plan.weighed, plan.probed = self, probed
        return plan


class WeighedPlan(Plan):
    """A plan that also holds its candidates. Programs unpack a plan, so they are no field."""

    weighed: Weighed | None = None
    probed: Collection[int] = ()  # The levels of these tasks are changed to test them.

    def _replace(self, **changes: Any) -> "WeighedPlan":
        """Keep the candidates when a manager that wraps the planner changes part of its plan."""
        plan = super()._replace(**changes)
        plan.weighed, plan.probed = self.weighed, self.probed
        return plan


@dataclass(slots=True)
class Enactment:
    """The record of an action that has been started."""

    action: Action
    start_ns: int
    alarm: int | None  # It answers the alarm of this number, if any.
    end_ns: int | None = None
    outcome: str = "under_way"  # At its end, this becomes "done" or "failed".
    is_probe: bool = False  # The level is changed to see whether the task's CPU follows.
