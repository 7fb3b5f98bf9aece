"""The agenda, which says which node, source or link has to act next.

Each of them has one *turn*, whose *key* packs a time and a phase of that instant into one integer.
(A *source* is the timer of a graph or of a periodic stage.)

The agenda is a tournament tree: row n holds the earlier of the turns in the rows 2n and 2n + 1. The
second half of the table has a leaf for each node, then each source, and then each link. In a tie
the left child wins, so the order of turns never depends on the table's past.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.chains.traffic import TrafficTables

# At one instant all jobs end before any message moves, and all arrive before cores are given out.
ENDING, MOVING, STARTING = range(3)
PHASES = 4  # A key is the time multiplied by this, plus the phase.
_LATEST_NS = 2**61 - 1  # This is later than any run, and early enough that its key fits in 64 bits.
IDLE = _LATEST_NS * PHASES + STARTING  # This is the key of a turn that never comes.
FIRST = 1  # This row, the root of the tree, holds the earliest turn.


@inlined
def key_of(time_ns: int, phase: int) -> int:
    """Return the key that orders turns by their time, and then by their phase."""
    return min(time_ns, _LATEST_NS) * PHASES + phase


@inlined
def clear(traffic: TrafficTables) -> None:
    """Remove all turns from the agenda."""
    for row in range(len(traffic.agenda)):
        traffic.agenda[row].key = IDLE


@inlined
def set_turn(traffic: TrafficTables, who: int, key: int) -> None:
    """Set the key of one turn, and update the tree from its leaf up to the root.

    Args:
        traffic: The tables that hold the agenda.
        who: The number of the leaf, counting the nodes, then the sources, and then the links.
        key: The turn's time and phase, from `key_of`.
    """
    agenda = traffic.agenda
    row = len(agenda) // 2 + who
    while row:
        agenda[row].key = key
        agenda[row].who = who
        rival = agenda[row ^ 1]  # This is the other child of the same parent.
        # The rival wins if it is earlier, or if it ties and is the left child (`row` is odd). This
        # is written without a branch, because the CPU mispredicts it often.
        who += (rival.who - who) * (rival.key < key + (row & 1))
        key = min(key, rival.key)
        row >>= 1
