"""Priority queues of replicas: binary heaps, each in its own stretch of the table `entries`.

An entry's *key* is the three integers `first`, `second` and `third`, compared in that order, and
the least key leads. A parameter `queue` is a row of the table `queues`, and a *place* counts from
that queue's start. No function checks for room: `Tables.fit_queues` provides it.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.records import CoreRow, KernelTables, QueueEntry


@inlined
def before(one: QueueEntry | CoreRow, other: QueueEntry | CoreRow) -> bool:
    """Return whether the key of `one` is less than the key of `other`."""
    return _precedes(one.first, one.second, one.third, other)


@inlined
def _precedes(first: int, second: int, third: int, other: QueueEntry | CoreRow) -> bool:
    """Return whether a key is less than the key of `other`.

    This uses `|` and `&` to avoid branches, because the CPU mispredicts them often.
    """
    on_a_tie = (second < other.second) | ((second == other.second) & (third < other.third))
    return (first < other.first) | ((first == other.first) & on_a_tie)


@inlined
def size(state: KernelTables, queue: int) -> int:
    """Return the number of entries in a queue."""
    return state.queues[queue].size


@inlined
def entry_at(state: KernelTables, queue: int, place: int) -> QueueEntry:
    """Return the entry at a place of a queue. Place 0 holds the least key."""
    return state.entries[state.queues[queue].start + place]


@inlined
def push(
    state: KernelTables, queue: int, first: int, second: int, third: int, replica: int
) -> None:
    """Add an entry for a replica to a heap, with the key `(first, second, third)`."""
    heap = state.queues[queue]
    heap.size += 1
    place = _rise(state, heap.start, heap.size - 1, first, second, third)
    _write(state.entries[heap.start + place], first, second, third, replica)


@inlined
def replace_least(state: KernelTables, queue: int, first: int, second: int, replica: int) -> None:
    """Replace a heap's least entry by one for a replica with the key `(first, second, 0)`."""
    heap = state.queues[queue]
    place = _sink(state, heap.start, heap.size, 0, first, second, 0)
    _write(state.entries[heap.start + place], first, second, 0, replica)


@inlined
def remove(state: KernelTables, queue: int, replica: int) -> None:
    """Remove the replica's entry from a heap, if it has one. That is quickest for the least."""
    heap = state.queues[queue]
    place = 0
    while place < heap.size and state.entries[heap.start + place].replica != replica:
        place += 1
    if place == heap.size:
        return
    heap.size -= 1
    if place < heap.size:  # The last entry fills the gap, and moves to where its key belongs.
        last = state.entries[heap.start + heap.size]
        place = _rise(state, heap.start, place, last.first, last.second, last.third)
        place = _sink(state, heap.start, heap.size, place, last.first, last.second, last.third)
        _copy(last, state.entries[heap.start + place])


@inlined
def insert_in_order(
    state: KernelTables, queue: int, first: int, second: int, third: int, replica: int
) -> None:
    """Add an entry for a replica to a queue that is kept fully sorted, behind any equal keys."""
    line, entries = state.queues[queue], state.entries
    at = line.start + line.size
    while at > line.start and _precedes(first, second, third, entries[at - 1]):
        _copy(entries[at - 1], entries[at])
        at -= 1
    _write(entries[at], first, second, third, replica)
    line.size += 1


@inlined
def remove_in_order(state: KernelTables, queue: int, replica: int) -> None:
    """Remove the replica's entry from a fully sorted queue, and keep the order of the rest."""
    line, entries = state.queues[queue], state.entries
    kept = 0
    for at in range(line.start, line.start + line.size):
        if entries[at].replica != replica:
            _copy(entries[at], entries[line.start + kept])
            kept += 1
    line.size = kept


@inlined
def _rise(state: KernelTables, start: int, place: int, first: int, second: int, third: int) -> int:
    """Return the place where a key belongs, after moving the gap at `place` up the heap to it."""
    entries = state.entries
    while place > 0:
        parent = (place - 1) >> 1
        if not _precedes(first, second, third, entries[start + parent]):
            break
        _copy(entries[start + parent], entries[start + place])
        place = parent
    return place


@inlined
def _sink(
    state: KernelTables, start: int, length: int, place: int, first: int, second: int, third: int
) -> int:
    """Return the place where a key belongs, after moving the gap at `place` down the heap to it."""
    entries = state.entries
    while 2 * place + 1 < length:
        child = 2 * place + 1
        sibling = child + 1
        if sibling < length and before(entries[start + sibling], entries[start + child]):
            child += 1
        if _precedes(first, second, third, entries[start + child]):
            break
        _copy(entries[start + child], entries[start + place])
        place = child
    return place


@inlined
def _write(entry: QueueEntry, first: int, second: int, third: int, replica: int) -> None:
    entry.first = first
    entry.second = second
    entry.third = third
    entry.replica = replica


@inlined
def _copy(source: QueueEntry, target: QueueEntry) -> None:
    """Copy an entry field by field. Assigning the whole record would copy it byte by byte."""
    _write(target, source.first, source.second, source.third, source.replica)
