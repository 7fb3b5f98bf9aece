"""The ways in which something can disturb a task, a node or a link."""

import math
from collections.abc import Iterable
from typing import NamedTuple

_APPLY_TO = {
    "task": ("input", "item_cost", "spin_cpu", "leak_mb", "away"),
    "node": ("speed", "foreign_cpu", "down"),
    "link": ("foreign_traffic", "loss"),
}
_LEAST_FACTOR = 0.5  # of a factor below 1, so that no wobble takes a speed or an input to zero


class Effect(NamedTuple):
    """A disturbance of a task, a node or a link. The defaults change nothing.

    On a task, `input` and `item_cost` are factors; `spin_cpu` and `leak_mb` are wasted by its first
    replica; and with `away` it has left. On a node, `speed` is a factor, `foreign_cpu` the share
    that other processes take, and with `down` it has crashed. On a link, `foreign_traffic` is the
    share that others take, and `loss` the chance that it loses a message.
    """

    # On a task:
    input: float = 1.0  # factor on the size of its input
    item_cost: float = 1.0  # factor on its cost per item of input
    spin_cpu: float = 0.0  # what its first replica burns outside jobs, of a core of speed 1
    leak_mb: float = 0.0  # extra memory that its first replica holds
    away: bool = False  # it has left the system
    # On a node:
    speed: float = 1.0  # factor on its speed
    foreign_cpu: float = 0.0  # the share of it that other processes take
    down: bool = False
    # On a link:
    foreign_traffic: float = 0.0  # the share of it that others take
    loss: float = 0.0  # the chance that a message is lost

    def at_strength(self, strength: float) -> "Effect":
        """This with its departure from normal scaled. A leak, a crash and leaving stay whole."""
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
        """What keeps this from being an effect on a "task", "node" or "link"; or nothing."""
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
    """Several effects at once: factors multiply and amounts add."""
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
