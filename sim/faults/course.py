"""How strong a fault is over its life: it may ramp up, and wobble."""

import math
from typing import NamedTuple

from qosdx.core.units import SECOND

_STEP_NS = SECOND  # as fine as the usual monitors can see
_STEPS_A_WOBBLE = 8  # enough to trace a sine


class Course(NamedTuple):
    """The defaults are a step: full strength from start to end."""

    ramp_ns: int = 0  # until full strength
    wobble: float = 0.0  # the amplitude of a sine, as a share of the strength
    wobble_period_ns: int = 60 * SECOND
    phase: float = 0.0  # of that sine, in turns
    head_start_ns: int = 0  # how old the fault is when the run first sees it

    def strength(self, age_ns: int) -> float:
        """The share of its size that the fault has during the step that begins at this age."""
        age_ns += self.head_start_ns
        risen = min(1.0, (age_ns + _STEP_NS) / (self.ramp_ns + _STEP_NS))
        turns = self.phase + age_ns / self.wobble_period_ns
        return risen * (1 + self.wobble * math.sin(2 * math.pi * turns))

    def step_ns(self, age_ns: int) -> int | None:
        """For how long that strength holds; None if for good."""
        if self.wobble:
            return min(_STEP_NS, max(1, self.wobble_period_ns // _STEPS_A_WOBBLE))
        return _STEP_NS if age_ns + self.head_start_ns < self.ramp_ns else None
