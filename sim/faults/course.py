"""How strong a fault is over its life.

A fault's *strength* scales its deviation from normal, and is 1 at its full size. It may *ramp*,
that is rise evenly to 1, and *wobble*, that is follow a sine. It changes in steps.
"""

import math
from typing import NamedTuple

from qosdx.core.units import SECOND

_STEP_NS = SECOND  # The usual monitors could not see finer steps.
_STEPS_A_WOBBLE = 8  # A period of the wobble has at least this many steps, enough to trace a sine.


class Course(NamedTuple):
    """The course of one fault's strength. By default it is full from start to end."""

    ramp_ns: int = 0  # The fault takes this long to reach full strength.
    wobble: float = 0.0  # This is the amplitude of the sine, as a share of the strength.
    wobble_period_ns: int = 60 * SECOND  # This is the period of the sine.
    phase: float = 0.0  # This is the phase of the sine at age 0, as a share of its period.
    head_start_ns: int = 0  # The fault is already this old when the run first sees it.

    def strength(self, age_ns: int) -> float:
        """Return the fault's strength during the step that begins at this age."""
        age_ns += self.head_start_ns
        risen = min(1.0, (age_ns + _STEP_NS) / (self.ramp_ns + _STEP_NS))
        turns = self.phase + age_ns / self.wobble_period_ns
        return risen * (1 + self.wobble * math.sin(2 * math.pi * turns))

    def step_ns(self, age_ns: int) -> int | None:
        """Return for how long the strength at this age holds, or None if it holds for good."""
        if self.wobble:
            return min(_STEP_NS, max(1, self.wobble_period_ns // _STEPS_A_WOBBLE))
        return _STEP_NS if age_ns + self.head_start_ns < self.ramp_ns else None
