"""Whose turn is next, as a tournament: each row holds the earlier of its two children.

The second half of the table has a leaf for each node, then each source, and then each link.
In a tie the left child wins, so the order of turns never depends on the table's past.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.chains.traffic import TrafficTables

# At one instant all jobs end before any message moves, and all arrive before cores are given out.
ENDING, MOVING, STARTING = range(3)
PHASES = 4
_LATEST_NS = 2**61 - 1  # later than any run, and early enough that its key fits in 64 bits
IDLE = _LATEST_NS * PHASES + STARTING
FIRST = 1  # the row of the earliest turn


@inlined
def key_of(time_ns: int, phase: int) -> int:
    return min(time_ns, _LATEST_NS) * PHASES + phase


@inlined
def clear(traffic: TrafficTables) -> None:
    for row in range(len(traffic.agenda)):
        traffic.agenda[row].key = IDLE


@inlined
def set_turn(traffic: TrafficTables, who: int, key: int) -> None:
    agenda = traffic.agenda
    row = len(agenda) // 2 + who
    while row:
        agenda[row].key = key
        agenda[row].who = who
        rival = agenda[row ^ 1]
        # This is written without a branch, because the CPU mispredicts it often.
        who += (rival.who - who) * (rival.key < key + (row & 1))
        key = min(key, rival.key)
        row >>= 1
