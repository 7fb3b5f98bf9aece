"""Priority queues: binary heaps, each in its own stretch of one table."""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.records import CoreRow, KernelTables, QueueEntry


@inlined
def before(one: QueueEntry | CoreRow, other: QueueEntry | CoreRow) -> bool:
    """Whether `one` comes first."""
    return _precedes(one.first, one.second, one.third, other)


@inlined
def _precedes(first: int, second: int, third: int, other: QueueEntry | CoreRow) -> bool:
    """Without `if`, since the processor cannot guess the outcome."""
    on_a_tie = (second < other.second) | ((second == other.second) & (third < other.third))
    return (first < other.first) | ((first == other.first) & on_a_tie)


@inlined
def size(state: KernelTables, queue: int) -> int:
    return state.queues[queue].size


@inlined
def entry_at(state: KernelTables, queue: int, place: int) -> QueueEntry:
    """Place 0 holds the least."""
    return state.entries[state.queues[queue].start + place]


@inlined
def push(
    state: KernelTables, queue: int, first: int, second: int, third: int, replica: int
) -> None:
    heap = state.queues[queue]
    heap.size += 1
    place = _rise(state, heap.start, heap.size - 1, first, second, third)
    _write(state.entries[heap.start + place], first, second, third, replica)


@inlined
def replace_least(state: KernelTables, queue: int, first: int, second: int, replica: int) -> None:
    heap = state.queues[queue]
    place = _sink(state, heap.start, heap.size, 0, first, second, 0)
    _write(state.entries[heap.start + place], first, second, 0, replica)


@inlined
def remove(state: KernelTables, queue: int, replica: int) -> None:
    """Take out the replica's entry, if it has one. That is quickest if it is the least."""
    heap = state.queues[queue]
    place = 0
    while place < heap.size and state.entries[heap.start + place].replica != replica:
        place += 1
    if place == heap.size:
        return
    heap.size -= 1
    if place < heap.size:  # the last entry fills the gap
        last = state.entries[heap.start + heap.size]
        place = _rise(state, heap.start, place, last.first, last.second, last.third)
        place = _sink(state, heap.start, heap.size, place, last.first, last.second, last.third)
        _copy(last, state.entries[heap.start + place])


@inlined
def insert_in_order(
    state: KernelTables, queue: int, first: int, second: int, third: int, replica: int
) -> None:
    """Like `push`, for a queue that is kept fully sorted."""
    line, entries = state.queues[queue], state.entries
    at = line.start + line.size
    while at > line.start and _precedes(first, second, third, entries[at - 1]):
        _copy(entries[at - 1], entries[at])
        at -= 1
    _write(entries[at], first, second, third, replica)
    line.size += 1


@inlined
def remove_in_order(state: KernelTables, queue: int, replica: int) -> None:
    line, entries = state.queues[queue], state.entries
    kept = 0
    for at in range(line.start, line.start + line.size):
        if entries[at].replica != replica:
            _copy(entries[at], entries[line.start + kept])
            kept += 1
    line.size = kept


@inlined
def _rise(state: KernelTables, start: int, place: int, first: int, second: int, third: int) -> int:
    """Move a gap up to where this key belongs, and return that place."""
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
    """The same, downwards."""
    entries = state.entries
    while 2 * place + 1 < length:
        child = 2 * place + 1
        if child + 1 < length and before(entries[start + child + 1], entries[start + child]):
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
    """Field by field. Assigning the whole record would copy it byte by byte."""
    _write(target, source.first, source.second, source.third, source.replica)
