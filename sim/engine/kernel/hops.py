"""From one stage to the next: each replica sends a message to each of the next stage's."""

from qosdx.core.compiling import inlined
from qosdx.sim.clock import NEVER
from qosdx.sim.engine.kernel.agenda import MOVING, key_of, set_turn
from qosdx.sim.engine.kernel.instances import close, enlist, free_if_over
from qosdx.sim.engine.kernel.jobs import LONGEST_JOB_NS
from qosdx.sim.engine.kernel.records import DROPPED, NONE, InstanceRow, KernelTables
from qosdx.sim.engine.kernel.traffic import LinkRow, TrafficTables

_WORD = 2**32 - 1
_MIXER = 0x45D9F3B  # Mueller's multiplier for hashing 32 bits; its products fit in 64


@inlined
def leave_stage(state: KernelTables, traffic: TrafficTables) -> None:
    """The first instance that has finished a stage is sent on. That takes all senders to be up."""
    index, now_ns = state.status[0].leaving, traffic.progress[0].now_ns
    instance = state.instances[index]
    state.status[0].leaving = instance.next
    stage = state.stages[instance.stage]
    senders = state.tasks[stage.task].replica
    receivers = state.tasks[state.stages[instance.stage + 1].task].replica
    instance.since_ns = now_ns
    instance.parts = 1  # until all its messages are on their way
    down_account = _down_account(state, senders)
    if senders != NONE and down_account == NONE:
        instance.stage += 1
    else:
        stage.lost_in_stage += 1
        close(state, instance, DROPPED, now_ns, down_account)
        senders = NONE
    bits = stage.message_bits / max(1, _count(state, senders) * _count(state, receivers))
    sender, part = senders, 0
    while sender != NONE:
        receiver = receivers
        while receiver != NONE:
            at = find_link(
                state, traffic, state.replicas[sender].node, state.replicas[receiver].node
            )
            if at != NONE:
                link = traffic.links[at]
                if link.loss and _chance(stage.key, instance.number, part) < link.loss:
                    link.lost += 1
                    _lose(state, instance, now_ns)
                else:
                    _join(state, traffic, link, index, bits)
                    set_link_turn(state, traffic, at)
            receiver, part = state.replicas[receiver].next_of_task, part + 1
        sender = state.replicas[sender].next_of_task
    _end_message(state, traffic, index)


@inlined
def _down_account(state: KernelTables, index: int) -> int:
    """Return the account of the first of a task's replicas that is down, or NONE if none is."""
    while index != NONE:
        replica = state.replicas[index]
        if not replica.up:
            node = state.nodes[replica.node]
            return state.tasks[replica.task].down_account if node.up else node.down_account
        index = replica.next_of_task
    return NONE


@inlined
def _count(state: KernelTables, replica: int) -> int:
    count = 0
    while replica != NONE:
        count, replica = count + 1, state.replicas[replica].next_of_task
    return count


@inlined
def find_link(state: KernelTables, traffic: TrafficTables, one: int, other: int) -> int:
    """NONE within a node, and to the lobby."""
    if one == other:
        return NONE
    at = state.nodes[max(one, other)].link
    while at != NONE and traffic.links[at].other != min(one, other):
        at = traffic.links[at].next
    return at


@inlined
def _chance(key: int, number: int, part: int) -> float:
    """Uniform from 0 to 1, and the same for this message whatever else has happened."""
    return _mix(_mix(_mix(key) + number) + part) / (_WORD + 1)


@inlined
def _mix(word: int) -> int:
    word &= _WORD
    word = ((word >> 16) ^ word) * _MIXER & _WORD
    word = ((word >> 16) ^ word) * _MIXER & _WORD
    return (word >> 16) ^ word


@inlined
def _lose(state: KernelTables, instance: InstanceRow, now_ns: int) -> None:
    if instance.is_open:
        state.stages[instance.stage].lost_in_hop += 1
        close(state, instance, DROPPED, now_ns, NONE)


@inlined
def _join(
    state: KernelTables, traffic: TrafficTables, link: LinkRow, index: int, bits: float
) -> None:
    """A message joins the link's queue."""
    progress = traffic.progress[0]
    row = progress.free_message
    message = traffic.messages[row]
    progress.free_message = message.next
    progress.spare_messages -= 1
    message.next = NONE
    message.instance = index
    message.bits = bits
    state.instances[index].parts += 1
    if link.first == NONE:
        link.first = row
    else:
        traffic.messages[link.last].next = row
    link.last = row
    if link.waiting == NONE:
        link.waiting = row
    _begin_sending(state, traffic, link)


@inlined
def _begin_sending(state: KernelTables, traffic: TrafficTables, link: LinkRow) -> None:
    """If the link is free. A message that is too late already takes none of its time."""
    now_ns = traffic.progress[0].now_ns
    while link.waiting != NONE and link.free_ns <= now_ns:
        message = traffic.messages[link.waiting]
        message.arrival_ns = now_ns
        if not _is_too_late(state, state.instances[message.instance], now_ns):
            link.free_ns = now_ns + int(min(message.bits * link.ns_per_bit + 0.5, LONGEST_JOB_NS))
            message.arrival_ns = link.free_ns + link.latency_ns
        link.waiting = message.next


@inlined
def _is_too_late(state: KernelTables, instance: InstanceRow, now_ns: int) -> bool:
    """Whether the stage that it goes to would abort it."""
    return instance.deadline_ns <= now_ns and state.tasks[state.stages[instance.stage].task].aborts


@inlined
def serve_link(state: KernelTables, traffic: TrafficTables, at: int) -> None:
    """The link begins its next message, and delivers those that have arrived."""
    progress, link = traffic.progress[0], traffic.links[at]
    _begin_sending(state, traffic, link)
    while link.first != link.waiting and traffic.messages[link.first].arrival_ns <= progress.now_ns:
        row = link.first
        message = traffic.messages[row]
        link.first = message.next
        link.arrived += 1
        link.delay_ns += progress.now_ns - state.instances[message.instance].since_ns
        link.bits += message.bits
        message.next = progress.free_message
        progress.free_message = row
        progress.spare_messages += 1
        _end_message(state, traffic, message.instance)
    set_link_turn(state, traffic, at)


@inlined
def set_link_turn(state: KernelTables, traffic: TrafficTables, at: int) -> None:
    link = traffic.links[at]
    time_ns = NEVER if link.waiting == NONE else link.free_ns
    if link.first != link.waiting:
        time_ns = min(time_ns, traffic.messages[link.first].arrival_ns)
    set_turn(traffic, len(state.nodes) + len(state.chains) + at, key_of(time_ns, MOVING))


@inlined
def _end_message(state: KernelTables, traffic: TrafficTables, index: int) -> None:
    """With its last message the instance has arrived, unless that is too late or nowhere."""
    instance, progress = state.instances[index], traffic.progress[0]
    instance.parts -= 1
    if instance.parts == 0 and instance.is_open:
        stage = state.stages[instance.stage]
        stage.hops += 1
        stage.hop_ns += progress.now_ns - instance.since_ns
        if _is_too_late(state, instance, progress.now_ns):
            _lose(state, instance, progress.now_ns)
        elif state.tasks[stage.task].replica == NONE:  # it has left, or is yet to arrive
            stage.lost_in_stage += 1
            close(state, instance, DROPPED, progress.now_ns, NONE)
        else:
            progress.arrived = enlist(state, progress.arrived, index)
    free_if_over(state, index)


@inlined
def enter_stage(state: KernelTables, traffic: TrafficTables) -> None:
    """The first instance that has arrived is to get a job on each of the stage's replicas."""
    progress = traffic.progress[0]
    progress.entering = progress.arrived
    instance = state.instances[progress.entering]
    stage = state.stages[instance.stage]
    progress.arrived = instance.next
    progress.replica = state.tasks[stage.task].replica
    instance.parts = _count(state, progress.replica)
    instance.since_ns = progress.now_ns
    instance.worth *= stage.utility
