"""QoS levels for one node, after Q-RAM: greedy by marginal utility, then local search."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

_WORTH_A_SWAP = 0.01  # of the node's mean utility per task, so that noise swaps nothing


class Claim(NamedTuple):
    """What one replica asks of its node and earns each second, at each of its levels."""

    cpu: Sequence[float]  # shares of the node
    memory: Sequence[float]
    utility: Sequence[float]
    stake: float  # what is lost each second while it misses its deadlines


class Room(NamedTuple):
    """The shares of a node that its replicas may take."""

    cpu: float
    memory: float


def potential(claims: Sequence[Claim], room: Room) -> float:
    """The utility per second that the node could earn if levels could be mixed.

    Where even the lowest levels do not fit, it falls with the excess, as deadlines are missed.
    """
    cpu, memory, utility = -room.cpu, -room.memory, 0.0
    for claim in claims:
        cpu += claim.cpu[-1]
        memory += claim.memory[-1]
        utility += claim.utility[-1]
    if cpu <= 0 and memory <= 0:
        return utility
    loss = 0.0
    if cpu > 0:
        loss, cpu = _shed(cpu, [(claim.cpu, claim.utility) for claim in claims])
    if memory > 0:
        memory_loss, memory = _shed(memory, [(claim.memory, claim.utility) for claim in claims])
        loss = max(loss, memory_loss)
    if cpu <= 0 and memory <= 0:
        return utility - loss
    missed = 1 - (1 + max(0, cpu)) ** -2 * (1 + max(0, memory)) ** -4
    return utility - loss - missed * (sum(claim.stake for claim in claims) - loss)


def _shed(excess: float, curves: list[tuple[Sequence[float], ...]]) -> tuple[float, float]:
    """The least utility that frees `excess` of a resource, and the excess that remains."""
    steps = [
        ((utility[level] - utility[level - 1]) / freed, freed)
        for use, utility in curves
        for level in range(1, len(use))
        if (freed := use[level] - use[level - 1]) > 0
    ]
    loss = 0.0
    for price, freed in sorted(steps):
        if freed >= excess:
            return loss + price * excess, 0.0
        loss += price * freed
        excess -= freed
    return loss, excess


class Fit:
    """Whole levels for a node's claims, starting from the present ones.

    `choices(index, level)` gives the levels to which a claim may go from `level`.
    """

    def __init__(
        self,
        claims: Sequence[Claim],
        levels: Sequence[int],
        room: Room,
        choices: Callable[[int, int], Sequence[int]],
    ) -> None:
        self.levels = list(levels)
        self._claims, self._choices = claims, choices
        pairs = list(zip(claims, levels, strict=True))
        self._cpu = room.cpu - sum(claim.cpu[level] for claim, level in pairs)  # what is free
        self._memory = room.memory - sum(claim.memory[level] for claim, level in pairs)

    @property
    def fits(self) -> bool:
        return self._cpu >= 0 and self._memory >= 0

    def solve(self) -> list[int]:
        while not self.fits and self._lower():
            pass
        while self._raise() or self._swap():
            pass
        return self.levels

    def _moves(self) -> list[tuple[int, int, float, float, float]]:
        """Each claim's possible levels, with the change in CPU, memory and utility."""
        return [
            (index, to, cpu[to] - cpu[at], memory[to] - memory[at], utility[to] - utility[at])
            for index, ((cpu, memory, utility, _), at) in enumerate(
                zip(self._claims, self.levels, strict=True)
            )
            for to in self._choices(index, at)
        ]

    def _lower(self) -> bool:
        """Give up the least utility for each unit of what is short."""
        short_cpu, short_memory = max(0.0, -self._cpu), max(0.0, -self._memory)
        offers = [
            (-move[4] / relief, move)
            for move in self._moves()
            if move[4] < 0 and (relief := -move[2] * short_cpu - move[3] * short_memory) > 0
        ]
        return bool(offers) and self._apply(min(offers)[1])

    def _raise(self) -> bool:
        """Gain the most utility for each unit of what is still free."""
        free_cpu, free_memory = max(0.0, self._cpu), max(0.0, self._memory)
        offers = [
            (
                move[4] / (max(move[2] / (free_cpu + 1e-9), move[3] / (free_memory + 1e-9), 1e-9)),
                move,
            )
            for move in self._moves()
            if move[4] > 0 and move[2] <= self._cpu and move[3] <= self._memory
        ]
        return bool(offers) and self._apply(max(offers)[1])

    def _swap(self) -> bool:
        """Lower one claim to raise another."""
        moves = self._moves()
        downs = [move for move in moves if move[4] <= 0]
        offers = [
            (up[4] + down[4], up, down)
            for up in moves
            if up[4] > 0
            for down in downs
            if up[0] != down[0] and up[2] + down[2] <= self._cpu and up[3] + down[3] <= self._memory
        ]
        if not offers:
            return False
        gain, up, down = max(offers)
        least = _WORTH_A_SWAP * sum(claim.utility[-1] for claim in self._claims) / len(self._claims)
        return gain > least and self._apply(up) and self._apply(down)

    def _apply(self, move: tuple[int, int, float, float, float]) -> bool:
        index, self.levels[index], cpu, memory, _ = move
        self._cpu -= cpu
        self._memory -= memory
        return True
