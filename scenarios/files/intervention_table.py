"""The `[[interventions]]` of a scenario: what someone did to a run by hand."""

from typing import Annotated, Self

from pydantic import model_validator

from qosdx.core.schema import Count, Duration, Name, Positive, Table, one_of, part_name
from qosdx.system.actions import ACTION_KINDS

_OF_A_FAULT, _OF_AN_ACTION = ("size", "duration_ns"), ("task", "source", "level")


class Intervention(Table):
    """A fault or an action by hand, as the lab, `Simulation.inject` and `act` record them."""

    at_ns: Duration
    """When it is done: before all else of that instant."""
    fault: Annotated[str, part_name("fault")] | None = None
    """The fault to start."""
    action: Annotated[str, one_of(*ACTION_KINDS)] | None = None
    """The action to start. One that is impossible by then is skipped, with a warning."""
    task: Name | None = None
    """The action's task."""
    source: Name | None = None
    """The node that the action starts from."""
    target: Name | None = None
    """What the fault strikes, or the node that the action leads to."""
    level: Count | None = None
    """The level that the action sets."""
    size: Positive | None = None
    """The fault's size; by default the middle of its range."""
    duration_ns: Duration | None = None
    """How long the fault lasts; by default to the end."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.fault is None) == (self.action is None):
            raise ValueError('give either a fault, such as "crash", or an action.')
        for key in _OF_AN_ACTION if self.fault else _OF_A_FAULT:
            if getattr(self, key) is not None:
                what = self.fault or self.action
                raise ValueError(f"{what} has no {key.removesuffix('_ns')}. Remove it.")
        for key in ACTION_KINDS[self.action].needs if self.action else ():
            if getattr(self, key) is None:
                raise ValueError(f"{self.action} needs a {key}. Add it.")
        return self
