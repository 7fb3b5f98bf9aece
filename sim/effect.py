"""The ways in which a fault can disturb a task, a node or a link.

A fault does not change the cluster itself. It returns an `Effect` for each of its *victims*, and
the cluster combines the effects of all faults on one victim.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

# These fields of an effect apply to each kind of victim.
_APPLY_TO = {
    "task": ("input", "item_cost", "spin_cpu", "leak_mb", "away"),
    "node": ("speed", "foreign_cpu", "down"),
    "link": ("foreign_traffic", "loss"),
}
# Scaling leaves at least this share of a factor that is below 1. Otherwise a fault at more than
# full strength could take a speed or an input to zero.
_LEAST_FACTOR = 0.5


class Effect(NamedTuple):
    """A disturbance of a task, a node or a link. The defaults change nothing.

    Set only the fields that apply to the kind of victim. When several faults strike one victim,
    their factors multiply and their amounts add up.

    Attributes:
        input: On a task, the factor on the size of its input.
        item_cost: On a task, the factor on its CPU time for each item of input.
        spin_cpu: On a task, the CPU that its first replica burns outside its jobs, as a share of a
            core of speed 1.
        leak_mb: On a task, the extra memory that its first replica holds.
        away: On a task, whether it has left the system. It arrives again when the effect ends.
        speed: On a node, the factor on its speed. It must be above 0.
        foreign_cpu: On a node, the share of its CPU that other processes take.
        down: On a node, whether it has crashed.
        foreign_traffic: On a link, the share of it that other traffic takes.
        loss: On a link, the probability that it loses a message.

    Examples:
        >>> from qosdx.sim import Effect
        >>> surge = Effect(input=5.0)
        >>> surge.at_strength(0.5).input
        3.0
        >>> surge.problem("node")
        'input does not apply to a node'
    """

    # On a task:
    input: float = 1.0
    item_cost: float = 1.0
    spin_cpu: float = 0.0
    leak_mb: float = 0.0
    away: bool = False
    # On a node:
    speed: float = 1.0
    foreign_cpu: float = 0.0
    down: bool = False
    # On a link:
    foreign_traffic: float = 0.0
    loss: float = 0.0

    def at_strength(self, strength: float) -> "Effect":
        """Return this effect with its deviation from normal scaled, as for a ramp or a wobble.

        Args:
            strength: The scale, where 0 is no disturbance and 1 is this effect. It may exceed 1.

        Returns:
            The scaled effect. `leak_mb`, `away` and `down` are not scaled. No factor falls below
            half of its own value or half of 1, whichever is less.
        """
        if strength == 1:
            return self

        def scaled(factor: float) -> float:
            if factor == 1:
                return factor
            return max(1 + (factor - 1) * strength, min(1, factor) * _LEAST_FACTOR)

        return Effect(
            input=scaled(self.input),
            item_cost=scaled(self.item_cost),
            spin_cpu=self.spin_cpu * strength,
            leak_mb=self.leak_mb,
            away=self.away,
            speed=scaled(self.speed),
            down=self.down,
            foreign_cpu=self.foreign_cpu * strength,
            foreign_traffic=self.foreign_traffic * strength,
            loss=self.loss * strength,
        )

    def problem(self, victim: str) -> str:
        """Return what is wrong with this effect for a kind of victim.

        Args:
            victim: The kind of victim: "task", "node" or "link".

        Returns:
            A phrase on the first field that does not apply to the victim or has an impossible
            value, or "" if all is well.
        """
        for field, value in zip(self._fields, self, strict=True):
            if value == self._field_defaults[field]:
                continue
            if field not in _APPLY_TO[victim]:
                return f"{field} does not apply to a {victim}"
            if not 0 <= value < math.inf or (field == "speed" and value == 0):
                return f"{field} cannot be {value}"
        return ""


NO_EFFECT = Effect()


def combine(effects: Iterable[Effect]) -> Effect:
    """Return the one effect that equals several at once.

    Factors multiply, amounts add up, and chances of loss combine as independent events.
    """
    total = NO_EFFECT
    for effect in effects:
        if total is NO_EFFECT:
            total = effect
            continue
        total = Effect(
            total.input * effect.input,
            total.item_cost * effect.item_cost,
            total.spin_cpu + effect.spin_cpu,
            total.leak_mb + effect.leak_mb,
            total.away or effect.away,
            total.speed * effect.speed,
            total.foreign_cpu + effect.foreign_cpu,
            total.down or effect.down,
            total.foreign_traffic + effect.foreign_traffic,
            total.loss + effect.loss - total.loss * effect.loss,
        )
    return total
