"""What a node could earn if its tasks' levels could be mixed. It runs compiled.

A table of claims is indexed by row, kind of amount, and level. One row can be skipped.
"""

import math
from typing import Any

from qosdx.core.compiling import inlined

NONE = -1
# CPU and memory are shares of the node. PRICE is scratch, for the step down from a level.
CPU, MEMORY, UTILITY, STAKE, PRICE = range(5)

# Past its room a node misses deadlines: utility falls with these powers of 1 + the excess. Memory
# has the higher one, since paging slows every job on the node.
_CPU_PENALTY, _MEMORY_PENALTY = 2.0, 4.0


@inlined
def potential(claims: Any, rows: int, skipped: int, room_cpu: float, room_memory: float) -> float:
    """Utility per second. Where even the lowest levels do not fit, it falls with the excess."""
    cpu, memory, utility, stake = -room_cpu, -room_memory, 0.0, 0.0  # at the top levels
    for row in range(rows):
        if row != skipped:
            cpu += claims[row, CPU, -1]
            memory += claims[row, MEMORY, -1]
            utility += claims[row, UTILITY, -1]
            stake += claims[row, STAKE, -1]
    loss = 0.0
    if cpu > 0:
        loss, cpu = _shed(claims, rows, skipped, CPU, cpu)
    if memory > 0:
        memory_loss, memory = _shed(claims, rows, skipped, MEMORY, memory)
        loss = max(loss, memory_loss)
    if cpu <= 0 and memory <= 0:
        return utility - loss
    met = (1 + max(0.0, cpu)) ** -_CPU_PENALTY * (1 + max(0.0, memory)) ** -_MEMORY_PENALTY
    return utility - loss - (1 - met) * (stake - loss)


@inlined
def _shed(claims: Any, rows: int, skipped: int, kind: int, excess: float) -> tuple[float, float]:
    """The least utility that frees `excess` of a resource, and the excess that remains."""
    for row in range(rows):
        for level in range(1, claims.shape[2]):
            freed = _step(claims, row, kind, level)
            helps = row != skipped and freed > 0
            price = _step(claims, row, UTILITY, level) / freed if helps else math.inf
            claims[row, PRICE, level] = price
    loss = 0.0
    while True:
        price, freed = _take_cheapest(claims, rows, kind)
        if price == math.inf:
            return loss, excess
        if freed >= excess:
            return loss + price * excess, 0.0
        loss += price * freed
        excess -= freed


@inlined
def _take_cheapest(claims: Any, rows: int, kind: int) -> tuple[float, float]:
    """The price of the cheapest step that is left, and what it frees. Of equals, the smallest."""
    price, freed, at_row, at_level = math.inf, 0.0, 0, 0
    for row in range(rows):
        for level in range(1, claims.shape[2]):
            offer = claims[row, PRICE, level]
            if offer < price or (offer == price and _step(claims, row, kind, level) < freed):
                price, freed, at_row, at_level = offer, _step(claims, row, kind, level), row, level
    claims[at_row, PRICE, at_level] = math.inf
    return price, freed


@inlined
def _step(claims: Any, row: int, kind: int, level: int) -> float:
    return claims[row, kind, level] - claims[row, kind, level - 1]
