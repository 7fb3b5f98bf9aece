"""The keys of a scenario's `[[interventions]]`: faults and actions that the user starts.

The docstring of the class and of each key is printed in the manual's reference of scenario keys.
"""

from typing import Annotated, Self

from pydantic import model_validator

from qosdx.core.schema import Count, Duration, Name, Positive, Table, one_of, part_name
from qosdx.system.actions import ACTION_KINDS

_ONLY_OF_A_FAULT = ("size", "duration_ns")
_ONLY_OF_AN_ACTION = ("task", "source", "level")


class Intervention(Table):
    """A fault or an action that you start yourself, at a set time.

    The lab, `Simulation.inject` and `Simulation.act` record what you do in this form, so that the
    run can be repeated.
    """

    at_ns: Duration
    """The time of the intervention. It happens before every other event of that instant."""
    fault: Annotated[str, part_name("fault")] | None = None
    """The kind of fault to start. Give either this key or `action`."""
    action: Annotated[str, one_of(*ACTION_KINDS)] | None = None
    """The kind of action to start, such as `migrate` or `restart`. An action that is impossible at
    that time is skipped, with a warning.
    """
    task: Name | None = None
    """The task that the action applies to."""
    source: Name | None = None
    """The node that the action starts from, such as the node that a moved task leaves."""
    target: Name | None = None
    """The task, node or link that the fault strikes, or the node that the action leads to."""
    level: Count | None = None
    """The number of the QoS level that the action sets. Level 1 is the lowest."""
    size: Positive | None = None
    """How strong the fault is. By default, it is the middle of that fault's range of sizes."""
    duration_ns: Duration | None = None
    """How long the fault lasts. By default, it lasts to the end of the run."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.fault is None) == (self.action is None):
            raise ValueError('give either a fault, such as "crash", or an action.')
        misplaced = _ONLY_OF_AN_ACTION if self.fault else _ONLY_OF_A_FAULT
        for key in misplaced:
            if getattr(self, key) is not None:
                what = self.fault or self.action
                raise ValueError(f"{what} has no {key.removesuffix('_ns')}. Remove it.")
        needed = ACTION_KINDS[self.action].needs if self.action else ()
        for key in needed:
            if getattr(self, key) is None:
                raise ValueError(f"{self.action} needs a {key}. Add it.")
        return self
