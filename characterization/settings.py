"""The settings of a characterization: the choices that the paper leaves open."""

import math
from dataclasses import dataclass

from qosdx.core.errors import InputError, suggest

READINGS = ("centred", "unit-variance", "printed")
CHANGE_RULES = ("robust", "paper")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to characterize. Only `idle_below` depends on the unit of the values.

    Args:
        energy_pct: The relevant dimensions are the fewest that hold this percentage of the energy,
            that is of the variance. It is above 0, and at most 100.
        cutoff: A dimension is correlated when its autocorrelation at `lag` reaches this value, from
            -1 to 1.
        lag: The lag of that autocorrelation, in samples, from 1.
        reading: How to interpret the paper's method. "centred" subtracts each server's mean.
            "unit-variance" also scales each server to variance 1, which erases what makes a server
            negligible. "printed" does that too, and scores servers by the paper's sums of signed
            loadings.
        idle_below: A negligible server is idle when its mean is below this, in the unit of the
            values.
        change_rule: When to signal a change between windows. "robust" signals when the variation or
            the autocorrelation moves far more than usual. "paper" signals whenever the verdict
            differs from the last window's.
        change_threshold: How many times its usual deviation an index must move for the robust rule
            to signal. It is above 0, and a lower value is more sensitive.

    Raises:
        InputError: If a name is unknown, or a number is outside its range.

    Examples:
        >>> from qosdx.characterization import Settings, characterize, planted_fleet
        >>> values, _ = planted_fleet(4, 3, 3, samples=576)
        >>> usual = characterize(values)
        >>> stricter = characterize(values, Settings(energy_pct=99))
        >>> stricter.relevant_dimensions > usual.relevant_dimensions
        True
    """

    energy_pct: float = 90.0
    cutoff: float = 0.8
    lag: int = 1
    reading: str = "centred"
    idle_below: float = 10.0
    change_rule: str = "robust"
    change_threshold: float = 6.0

    def __post_init__(self) -> None:
        for name, choices in (("reading", READINGS), ("change_rule", CHANGE_RULES)):
            value = getattr(self, name)
            if value not in choices:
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
