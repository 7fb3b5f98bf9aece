"""Messages, and the links that carry them.

Along an edge of a chain, each replica of the sender has a message for each replica of the receiver.
A link sends one message at a time, first in, first out, and each arrives a latency after it was
sent. A *visit* is what one instance of a chain does at one stage, and its `parts` count the
messages that it still waits for.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.clock import NEVER
from qosdx.sim.engine.kernel.chain_records import VisitRow
from qosdx.sim.engine.kernel.chains.agenda import MOVING, key_of, set_turn
from qosdx.sim.engine.kernel.chains.traffic import LinkRow, MessageRow, TrafficTables
from qosdx.sim.engine.kernel.jobs import LONGEST_JOB_NS
from qosdx.sim.engine.kernel.records import NONE, KernelTables

_WORD = 2**32 - 1  # This mask keeps the low 32 bits.
_MIXER = 0x45D9F3B  # This is Mueller's multiplier for hashing 32 bits. Its products fit in 64.


@inlined
def send(state: KernelTables, traffic: TrafficTables, edge: int, index: int) -> bool:
    """Queue the messages of one edge. Two replicas on one node need no message.

    Args:
        state: The kernel's tables.
        traffic: The tables of links and messages.
        edge: The edge, whose bits are split evenly among the pairs of replicas.
        index: The visit that is to wait for the messages.

    Returns:
        Whether no message was lost.
    """
    stage, following = state.stages[state.edges[edge].sender], state.edges[edge].receiver
    receivers = state.stages[following].task
    pairs = count_replicas(state, stage.task) * count_replicas(state, receivers)
    sender, part, is_whole = state.tasks[stage.task].replica, 0, True
    while sender != NONE:
        receiver = state.tasks[receivers].replica
        while receiver != NONE:
            nodes = state.replicas[sender].node, state.replicas[receiver].node
            at = _find_link(state, traffic, nodes[0], nodes[1])
            if at != NONE and _is_lost(state, traffic.links[at], edge, index, part):
                traffic.links[at].lost += 1
                is_whole = False
            elif at != NONE:
                _transmit(state, traffic, at, edge, index, stage.message_bits / pairs)
            receiver, part = state.replicas[receiver].next_of_task, part + 1
        sender = state.replicas[sender].next_of_task
    return is_whole


@inlined
def _is_lost(state: KernelTables, link: LinkRow, edge: int, index: int, part: int) -> bool:
    """Return whether the link loses the message number `part` of an edge, for the visit `index`."""
    number = state.instances[state.visits[index].instance].number
    return link.loss > 0 and _chance(state.edges[edge].key, number, part) < link.loss


@inlined
def _transmit(
    state: KernelTables, traffic: TrafficTables, at: int, edge: int, index: int, bits: float
) -> None:
    """Put a message on the link `at`. If the link takes no time, the visit does not wait for it."""
    link, visit = traffic.links[at], state.visits[index]
    if link.latency_ns == 0 and link.ns_per_bit == 0:
        link.arrived += 1
        link.bits += bits
        return
    _enqueue(traffic, link, edge, index, bits)
    visit.parts += 1
    state.instances[visit.instance].under_way += 1
    begin_sending(state, traffic, link)
    set_link_turn(state, traffic, at)


@inlined
def down_account_of(state: KernelTables, task: int) -> int:
    """Return the account of lost utility to blame if a replica of the task is down, or NONE.

    The first replica that is down decides. If its whole node is down, the account is the node's.
    """
    index = state.tasks[task].replica
    while index != NONE:
        replica = state.replicas[index]
        if not replica.up:
            node = state.nodes[replica.node]
            return state.tasks[task].down_account if node.up else node.down_account
        index = replica.next_of_task
    return NONE


@inlined
def count_replicas(state: KernelTables, task: int) -> int:
    """Return the number of a task's replicas."""
    count, replica = 0, state.tasks[task].replica
    while replica != NONE:
        count, replica = count + 1, state.replicas[replica].next_of_task
    return count


@inlined
def _find_link(state: KernelTables, traffic: TrafficTables, one: int, other: int) -> int:
    """Return the link between two nodes, or NONE within a node or to the lobby."""
    if one == other:
        return NONE
    at = state.nodes[max(one, other)].link
    while at != NONE and traffic.links[at].other != min(one, other):
        at = traffic.links[at].next
    return at


@inlined
def _chance(key: int, number: int, part: int) -> float:
    """Return a uniform number from 0 to 1 for one message.

    It is a hash of the edge's key, the instance's number and the message's number. So a message
    meets the same fate whatever else has been sent.
    """
    return _mix(_mix(_mix(key) + number) + part) / (_WORD + 1)


@inlined
def _mix(word: int) -> int:
    """Return a hash of the low 32 bits of a number."""
    word &= _WORD
    word = ((word >> 16) ^ word) * _MIXER & _WORD
    word = ((word >> 16) ^ word) * _MIXER & _WORD
    return (word >> 16) ^ word


@inlined
def _enqueue(traffic: TrafficTables, link: LinkRow, edge: int, visit: int, bits: float) -> None:
    """Take a free row for a new message, and add it to the end of the link's queue."""
    progress = traffic.progress[0]
    row = progress.free_message
    message = traffic.messages[row]
    progress.free_message = message.next
    progress.spare_messages -= 1
    message.next = NONE
    message.edge = edge
    message.visit = visit
    message.bits = bits
    message.sent_ns = progress.now_ns
    if link.first == NONE:
        link.first = row
    else:
        traffic.messages[link.last].next = row
    link.last = row
    if link.waiting == NONE:
        link.waiting = row


@inlined
def begin_sending(state: KernelTables, traffic: TrafficTables, link: LinkRow) -> None:
    """Begin to send the link's next message, if the link is free.

    A message that is too late for its stage takes none of the link's time.
    """
    now_ns = traffic.progress[0].now_ns
    while link.waiting != NONE and link.free_ns <= now_ns:
        message = traffic.messages[link.waiting]
        message.arrival_ns = now_ns
        if not is_too_late(state, state.visits[message.visit], now_ns):
            link.free_ns = now_ns + int(min(message.bits * link.ns_per_bit + 0.5, LONGEST_JOB_NS))
            message.arrival_ns = link.free_ns + link.latency_ns
        link.waiting = message.next


@inlined
def is_too_late(state: KernelTables, visit: VisitRow, now_ns: int) -> bool:
    """Return whether a visit is past its graph's deadline, at a stage that aborts late jobs.

    A periodic stage's value is never too late, since a register takes a value of any age.
    """
    instance = state.instances[visit.instance]
    is_overdue = instance.chain != NONE and instance.deadline_ns <= now_ns
    return is_overdue and state.tasks[state.stages[visit.stage].task].aborts


@inlined
def has_arrival(traffic: TrafficTables, link: LinkRow) -> bool:
    """Return whether the link's oldest message has arrived."""
    now_ns = traffic.progress[0].now_ns
    return link.first != link.waiting and traffic.messages[link.first].arrival_ns <= now_ns


@inlined
def take_arrival(traffic: TrafficTables, link: LinkRow) -> MessageRow:
    """Return the link's oldest message, and remove it. Its row is valid until the next `send`."""
    progress, row = traffic.progress[0], link.first
    message = traffic.messages[row]
    link.first = message.next
    link.arrived += 1
    link.delay_ns += progress.now_ns - message.sent_ns
    link.bits += message.bits
    message.next = progress.free_message
    progress.free_message = row
    progress.spare_messages += 1
    return message


@inlined
def set_link_turn(state: KernelTables, traffic: TrafficTables, at: int) -> None:
    """Put the link `at` on the agenda, for its next arrival or the time at which it falls free."""
    link = traffic.links[at]
    time_ns = NEVER if link.waiting == NONE else link.free_ns
    if link.first != link.waiting:
        time_ns = min(time_ns, traffic.messages[link.first].arrival_ns)
    set_turn(traffic, len(state.nodes) + len(state.sources) + at, key_of(time_ns, MOVING))
