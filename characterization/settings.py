"""The choices that the paper leaves open."""

import math
from dataclasses import dataclass

from qosdx.core.errors import InputError, suggest

READINGS = ("centred", "unit-variance", "printed")
CHANGE_RULES = ("robust", "paper")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to characterize. Only `idle_below` depends on the unit of the values."""

    energy_pct: float = 90.0
    """The relevant dimensions are the fewest that hold this share of the energy."""
    cutoff: float = 0.8
    """A dimension is correlated when its autocorrelation at `lag` reaches this."""
    lag: int = 1
    reading: str = "centred"
    """`centred`, `unit-variance`, or `printed`: unit variance and the paper's signed sums."""
    idle_below: float = 10.0
    """A negligible server is idle when its mean is below this, in the unit of the values."""
    change_rule: str = "robust"
    """`robust`, or `paper`: a change whenever the verdict differs from the last window's."""
    change_threshold: float = 6.0
    """How many usual deviations an index must move for the robust rule to signal."""

    def __post_init__(self) -> None:
        for name, choices in (("reading", READINGS), ("change_rule", CHANGE_RULES)):
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"Unknown {name} {value!r}. {suggest(str(value), choices)}")
        for name, valid, remedy in (
            ("energy_pct", 0 < self.energy_pct <= 100, "a percentage above 0, up to 100"),
            ("cutoff", -1 <= self.cutoff <= 1, "an autocorrelation, from -1 to 1"),
            ("lag", isinstance(self.lag, int) and self.lag >= 1, "a whole number from 1"),
            ("idle_below", not math.isnan(self.idle_below), "a number"),
            ("change_threshold", self.change_threshold > 0, "a number above 0"),
        ):
            if not valid:
                raise InputError(f"{name} is {getattr(self, name)!r}. Give {remedy}.")


DEFAULTS = Settings()
