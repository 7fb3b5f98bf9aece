"""QoS levels for one node, after Q-RAM: greedy by marginal utility, then local search."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

_WORTH_A_SWAP = 0.01  # of the node's mean utility per task, so that noise swaps nothing
_NOTHING = 1e-9  # stands for 0 in a divisor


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


class _Move(NamedTuple):
    """One claim goes to another level, with these changes."""

    claim: int
    level: int
    cpu: float
    memory: float
    utility: float


class Fit:
    """Whole levels for a node's claims, starting from the present ones.

    `choices(index, level)` gives the levels to which a claim may go from `level`. Nothing is
    raised into the last `spare_cpu` of the room. `change_cost` is the share of a claim's stake
    that a change of level must win each second, to earn back its pause.
    """

    def __init__(
        self,
        claims: Sequence[Claim],
        levels: Sequence[int],
        room: Room,
        choices: Callable[[int, int], Sequence[int]],
        spare_cpu: float = 0.0,
        change_cost: float = 0.0,
    ) -> None:
        self._spare_cpu, self._change_cost = spare_cpu, change_cost
        self._at_first = list(levels)
        self.levels = list(levels)
        self._claims, self._choices = claims, choices
        self._steps = [self._steps_of(index) for index in range(len(claims))]
        pairs = list(zip(claims, levels, strict=True))
        self._free_cpu = room.cpu - sum(claim.cpu[level] for claim, level in pairs)
        self._free_memory = room.memory - sum(claim.memory[level] for claim, level in pairs)

    @property
    def fits(self) -> bool:
        """Whether the claims, at the present levels, fit the room."""
        return self._free_cpu >= 0 and self._free_memory >= 0

    def solve(self) -> list[int]:
        """Lower levels until the claims fit, and then use what is left."""
        while not self.fits and self._lower():
            pass
        self._free_cpu -= self._spare_cpu
        while True:
            moves = self._moves()
            if not (self._raise(moves) or self._swap(moves)):
                return self.levels

    def _moves(self) -> list[_Move]:
        """Every step that any claim may take from its present level."""
        return [move for steps in self._steps for move in steps]

    def _steps_of(self, index: int) -> list[_Move]:
        (cpu, memory, utility, _), at = self._claims[index], self.levels[index]
        return [
            _Move(index, to, cpu[to] - cpu[at], memory[to] - memory[at], utility[to] - utility[at])
            for to in self._choices(index, at)
        ]

    def _lower(self) -> bool:
        """Give up the least utility for each unit of what is short. Returns whether it could."""
        short_cpu, short_memory = max(0.0, -self._free_cpu), max(0.0, -self._free_memory)
        offers = []
        for move in self._moves():
            relief = -move.cpu * short_cpu - move.memory * short_memory
            if move.utility < 0 and relief > 0:
                offers.append((-move.utility / relief, move))
        if offers:
            _, cheapest = min(offers)
            self._apply(cheapest)
        return bool(offers)

    def _raise(self, moves: list[_Move]) -> bool:
        """Gain the most utility for each unit of what is still free. Returns whether it could."""
        free_cpu = max(0.0, self._free_cpu) + _NOTHING
        free_memory = max(0.0, self._free_memory) + _NOTHING
        offers = []
        for move in moves:
            fits = move.cpu <= self._free_cpu and move.memory <= self._free_memory
            if fits and move.utility > self._cost(move):
                share_taken = max(move.cpu / free_cpu, move.memory / free_memory, _NOTHING)
                offers.append((move.utility / share_taken, move))
        if offers:
            _, best = max(offers)
            self._apply(best)
        return bool(offers)

    def _swap(self, moves: list[_Move]) -> bool:
        """Lower one claim to raise another. Returns whether that was worth doing."""
        ups = [move for move in moves if move.utility > 0]
        downs = [move for move in moves if move.utility <= 0]
        offers = [
            (up.utility + down.utility - self._cost(up) - self._cost(down), up, down)
            for up in ups
            for down in downs
            if up.claim != down.claim
            and up.cpu + down.cpu <= self._free_cpu
            and up.memory + down.memory <= self._free_memory
        ]
        if not offers:
            return False
        gain, up, down = max(offers)
        top_utility = sum(claim.utility[-1] for claim in self._claims)
        if gain <= _WORTH_A_SWAP * top_utility / len(self._claims):
            return False
        self._apply(up)
        self._apply(down)
        return True

    def _cost(self, move: _Move) -> float:
        """Only a claim's first step costs: several make one change."""
        unchanged = self.levels[move.claim] == self._at_first[move.claim]
        return self._change_cost * self._claims[move.claim].stake if unchanged else 0.0

    def _apply(self, move: _Move) -> None:
        self.levels[move.claim] = move.level
        self._steps[move.claim] = self._steps_of(move.claim)
        self._free_cpu -= move.cpu
        self._free_memory -= move.memory
