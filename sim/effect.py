"""The ways in which something can disturb a task or a node."""

from collections.abc import Iterable
from typing import NamedTuple


class Effect(NamedTuple):
    """A disturbance. The defaults change nothing."""

    # On a task:
    input: float = 1.0  # factor on the size of its input
    item_cost: float = 1.0  # factor on its cost per item of input
    spin_cpu: float = 0.0  # what its first replica burns outside jobs, of a node of speed 1
    leak_mb: float = 0.0  # extra memory that its first replica holds
    away: bool = False  # it has left the system
    # On a node:
    speed: float = 1.0  # factor on its speed
    foreign_cpu: float = 0.0  # the share of it that other processes take
    down: bool = False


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
        )
    return total
