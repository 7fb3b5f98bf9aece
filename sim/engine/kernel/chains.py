"""The nodes that have stages, with the chains and links between them, from turn to turn.

Their events depend on each other, so they run in one order of time. Other nodes run on their own.
"""

from qosdx.core.compiling import Compiled, inlined
from qosdx.sim.engine.kernel import agenda
from qosdx.sim.engine.kernel.agenda import ENDING, MOVING, PHASES, STARTING, key_of, set_turn
from qosdx.sim.engine.kernel.cores import first_to_end
from qosdx.sim.engine.kernel.hops import enter_stage, leave_stage, serve_link, set_link_turn
from qosdx.sim.engine.kernel.instances import enlist
from qosdx.sim.engine.kernel.jobs import hasten_timer
from qosdx.sim.engine.kernel.loop import first_timer_ns, is_short_of_room, run_node, try_release
from qosdx.sim.engine.kernel.records import (
    BY_RELEASE,
    DONE,
    NEEDS_ROOM,
    NONE,
    KernelTables,
    NodeRow,
)
from qosdx.sim.engine.kernel.traffic import TrafficTables


@Compiled
def advance_chains(state: KernelTables, traffic: TrafficTables, until_ns: int) -> int:
    """Run to `until_ns`. Jobs complete at that instant; nothing is sent or released."""
    status, progress = state.status[0], traffic.progress[0]
    nodes, chains = len(state.nodes), len(state.chains)
    _draw_up_agenda(state, traffic)
    while not lacks_room(state, traffic):
        key, who = traffic.agenda[agenda.FIRST].key, traffic.agenda[agenda.FIRST].who
        now_ns = progress.now_ns
        if status.leaving != NONE and key >= key_of(now_ns, MOVING) and now_ns < until_ns:
            leave_stage(state, traffic)
            continue
        if (
            progress.replica == NONE
            and progress.arrived != NONE
            and key >= key_of(now_ns, STARTING)
        ):
            enter_stage(state, traffic)
        if progress.replica != NONE:
            who, key = state.replicas[progress.replica].node, key_of(now_ns, MOVING)
        elif key > key_of(until_ns, ENDING):
            return DONE
        progress.now_ns = key // PHASES
        if who >= nodes + chains:
            serve_link(state, traffic, who - nodes - chains)
        elif who >= nodes:
            _release_instance(state, traffic, who - nodes)
        else:
            need = _take_turn(state, traffic, state.nodes[who], key % PHASES, until_ns)
            if need != DONE:
                return need
    return NEEDS_ROOM


@inlined
def lacks_room(state: KernelTables, traffic: TrafficTables) -> bool:
    """Whether the next step could overflow a table."""
    return (
        is_short_of_room(state)
        or state.status[0].free_instance == NONE
        or traffic.progress[0].spare_messages < 0
    )


@inlined
def _draw_up_agenda(state: KernelTables, traffic: TrafficTables) -> None:
    """Anew at each call, since the control plane may have changed anything."""
    agenda.clear(traffic)
    for index in range(len(state.nodes)):
        if state.nodes[index].has_stages:
            _set_node_turn(state, traffic, state.nodes[index])
    for index in range(len(state.chains)):
        set_turn(traffic, len(state.nodes) + index, key_of(state.chains[index].release_ns, MOVING))
    for index in range(len(traffic.links)):
        if traffic.links[index].first != NONE:
            set_link_turn(state, traffic, index)


@inlined
def _take_turn(
    state: KernelTables, traffic: TrafficTables, node: NodeRow, phase: int, until_ns: int
) -> int:
    """The node's jobs end; or it gets one of the instance that is entering; or it starts jobs."""
    state.status[0].node = node.index
    node.now_ns = now_ns = traffic.progress[0].now_ns
    if phase == MOVING:
        need = _release_part(state, traffic, node)
        if need != DONE:
            return need
    # With one core and our own rules it can start at once, which saves a turn: if more jobs come
    # at this instant it changes its mind, and that leaves no trace.
    is_simple = node.cores == 1 and node.ties == BY_RELEASE and not node.asks_ranks
    starts = phase == STARTING or (is_simple and now_ns < until_ns)
    need = run_node(state, node, now_ns + starts, True)
    _set_node_turn(state, traffic, node)
    return need


@inlined
def _set_node_turn(state: KernelTables, traffic: TrafficTables, node: NodeRow) -> None:
    end_ns = state.cores[first_to_end(state, node)].end_ns
    start_ns = node.now_ns if node.stirred else max(node.now_ns, first_timer_ns(state, node))
    set_turn(traffic, node.index, min(key_of(end_ns, ENDING), key_of(start_ns, STARTING)))


@inlined
def _release_instance(state: KernelTables, traffic: TrafficTables, index: int) -> None:
    """The chain's next instance arrives at its first stage, if that task is in the system."""
    status, progress, chain = state.status[0], traffic.progress[0], state.chains[index]
    tally, head = state.tasks[chain.tally], state.tasks[state.stages[chain.first_stage].task]
    if head.replica != NONE:
        row = status.free_instance
        instance = state.instances[row]
        status.free_instance = instance.next
        instance.chain = index
        instance.stage = chain.first_stage
        instance.number = chain.number
        instance.release_ns = progress.now_ns
        instance.deadline_ns = progress.now_ns + tally.deadline_ns
        instance.worth = tally.worth
        instance.is_open = True
        tally.released += 1
        progress.arrived = enlist(state, progress.arrived, row)
    chain.number += 1
    if head.dates == NONE:
        chain.release_ns += head.period_ns
    else:
        chain.release_ns = state.dates_ns[head.dates + chain.number]
    set_turn(traffic, len(state.nodes) + index, key_of(chain.release_ns, MOVING))


@inlined
def _release_part(state: KernelTables, traffic: TrafficTables, node: NodeRow) -> int:
    """The next replica of the stage gets its job for the instance that is entering."""
    progress = traffic.progress[0]
    instance, replica = state.instances[progress.entering], state.replicas[progress.replica]
    replica.number = instance.number  # which decides its random cost
    need = try_release(state, node, progress.replica, instance.deadline_ns, progress.entering)
    if need == DONE:
        hasten_timer(state, node, progress.replica)
        progress.replica = replica.next_of_task
    return need
