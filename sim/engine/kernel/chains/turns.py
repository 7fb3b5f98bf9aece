"""The main loop of the nodes that have stages, and of the timers and links between them.

Their events depend on each other, so they take *turns* in one order of time, which the agenda
keeps. Each instant has three phases. In ENDING, jobs end. In MOVING, outputs are sent, messages
arrive and jobs are released. In STARTING, cores are given out. So a job that reads at an instant
sees all that was written at that instant.

A *source* is the timer of a graph or of a periodic stage. A *visit* is what one instance of a chain
does at one stage: it *enters* when its jobs are released, and *leaves* when they have completed.
"""

from qosdx.core.compiling import Compiled, inlined
from qosdx.sim.engine.kernel.chains import agenda, graphs, messages, periodic
from qosdx.sim.engine.kernel.chains.agenda import ENDING, MOVING, PHASES, STARTING, key_of, set_turn
from qosdx.sim.engine.kernel.chains.sources import (
    hold,
    make_ready,
    plan_next_instance,
    set_source_turn,
    take_due,
)
from qosdx.sim.engine.kernel.chains.traffic import TrafficTables
from qosdx.sim.engine.kernel.cores import first_to_end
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
from qosdx.sim.engine.kernel.visits import enlist, finish_one


@Compiled
def advance_chains(state: KernelTables, traffic: TrafficTables, until_ns: int) -> int:
    """Run all chains up to `until_ns`. Jobs complete then, but nothing is sent or released.

    Returns:
        DONE, or a code for what Python must provide before it calls this again.
    """
    status, progress = state.status[0], traffic.progress[0]
    first_source, first_link = len(state.nodes), len(state.nodes) + len(state.sources)
    _draw_up_agenda(state, traffic)
    while not _lacks_room(state, traffic):
        now_ns, turn = progress.now_ns, traffic.agenda[agenda.FIRST]
        who, key = turn.who, turn.key
        all_have_ended = key > key_of(now_ns, ENDING)
        all_have_moved = key > key_of(now_ns, MOVING)

        # Visits that have just finished or become ready have no turn on the agenda. They go on as
        # soon as the phase before theirs is over.
        if status.leaving != NONE and all_have_ended and now_ns < until_ns:
            _leave_stage(state, traffic)
            continue
        if progress.replica == NONE and progress.ready != NONE and all_have_moved:
            _enter_stage(state, traffic)
            continue

        if progress.replica != NONE:  # A visit is entering, and this replica is yet to get its job.
            who, key = state.replicas[progress.replica].node, key_of(now_ns, MOVING)
        elif key > key_of(until_ns, ENDING):
            return DONE
        progress.now_ns = key // PHASES
        if who >= first_link:
            _take_link_turn(state, traffic, who - first_link)
        elif who >= first_source:
            _take_source_turn(state, traffic, who - first_source)
        else:
            need = _take_node_turn(state, traffic, state.nodes[who], key % PHASES, until_ns)
            if need != DONE:
                return need
    return NEEDS_ROOM


@inlined
def _lacks_room(state: KernelTables, traffic: TrafficTables) -> bool:
    """Return whether the next step could overflow a table."""
    return (
        is_short_of_room(state)
        or state.status[0].free_instance == NONE
        or traffic.progress[0].spare_messages < 0
    )


@inlined
def _draw_up_agenda(state: KernelTables, traffic: TrafficTables) -> None:
    """Work out all turns anew, since faults and actions may have changed anything."""
    agenda.clear(traffic)
    for index in range(len(state.nodes)):
        if state.nodes[index].has_stages:
            _set_node_turn(state, traffic, state.nodes[index])
    for index in range(len(state.sources)):
        set_source_turn(state, traffic, index)
    for index in range(len(traffic.links)):
        if traffic.links[index].first != NONE:
            messages.set_link_turn(state, traffic, index)


@inlined
def _leave_stage(state: KernelTables, traffic: TrafficTables) -> None:
    """Send the output of the first visit that is leaving.

    A stage with a logical execution time is held until its deadline instead.
    """
    index = state.status[0].leaving
    state.status[0].leaving = state.visits[index].next
    instance = state.instances[state.visits[index].instance]
    if instance.chain != NONE:
        graphs.leave_stage(state, traffic, index)
    elif (
        state.sources[instance.source].is_let and traffic.progress[0].now_ns < instance.deadline_ns
    ):
        hold(state, traffic, index, instance.deadline_ns)
    else:
        periodic.write(state, traffic, index)


@inlined
def _enter_stage(state: KernelTables, traffic: TrafficTables) -> None:
    """Take the first ready visit, whose task's replicas then get their jobs one after another."""
    progress = traffic.progress[0]
    index = progress.entering = progress.ready
    visit = state.visits[index]
    stage = state.stages[visit.stage]
    progress.ready = visit.next
    progress.replica = state.tasks[stage.task].replica
    visit.parts = messages.count_replicas(state, stage.task)
    visit.time_ns = progress.now_ns
    visit.worth = stage.utility
    if progress.replica == NONE:
        graphs.lose_at_absent_stage(state, index, progress.now_ns)
    elif state.sources[state.instances[visit.instance].source].is_let:
        periodic.read(state, index, progress.now_ns)


@inlined
def _take_source_turn(state: KernelTables, traffic: TrafficTables, index: int) -> None:
    """Take up one held visit if any is due, and otherwise release the next instance."""
    source, status = state.sources[index], state.status[0]
    due = take_due(state, source, traffic.progress[0].now_ns)
    is_graph = source.chain != NONE
    if due != NONE and is_graph:  # A source with a later offset begins.
        make_ready(state, traffic, due)
    elif due != NONE:  # A logical execution time ends.
        status.leaving = enlist(state, status.leaving, due)
    else:
        if is_graph:
            graphs.release(state, traffic, index)
        else:
            periodic.release(state, traffic, index)
        plan_next_instance(state, source)
    set_source_turn(state, traffic, index)


@inlined
def _take_link_turn(state: KernelTables, traffic: TrafficTables, index: int) -> None:
    """Begin to send a link's next message, and deliver those that have arrived."""
    link, now_ns = traffic.links[index], traffic.progress[0].now_ns
    messages.begin_sending(state, traffic, link)
    while messages.has_arrival(traffic, link):
        message = messages.take_arrival(traffic, link)
        instance = state.visits[message.visit].instance
        if state.instances[instance].chain != NONE:
            graphs.receive(state, traffic, message.edge, message.visit, message.sent_ns)
        else:
            periodic.receive(state, message.visit, message.sent_ns, now_ns)
        finish_one(state, instance)
    messages.set_link_turn(state, traffic, index)


@inlined
def _take_node_turn(
    state: KernelTables, traffic: TrafficTables, node: NodeRow, phase: int, until_ns: int
) -> int:
    """End the node's jobs, release one for the entering visit, or give out its cores.

    Returns:
        DONE, or a code for what Python must provide first.
    """
    state.status[0].node = node.index
    node.now_ns = now_ns = traffic.progress[0].now_ns
    if phase == MOVING:
        need = _release_job(state, traffic, node)
        if need != DONE:
            return need
    starts_jobs = phase == STARTING or (_may_start_early(node) and now_ns < until_ns)
    # `run_node` gives out no cores at the instant at which it is told to stop. So to start jobs, it
    # is told to stop later, and its flag `only_now` keeps any time from passing.
    need = run_node(state, node, now_ns + 1 if starts_jobs else now_ns, True)
    if need == DONE and phase == STARTING and node.has_implicit_stages:
        periodic.read_on_cores(state, node)
    _set_node_turn(state, traffic, node)
    return need


@inlined
def _may_start_early(node: NodeRow) -> bool:
    """Return whether a node may give out its core before the last phase, which saves it a turn.

    If a better job comes at the same instant, that job then takes the core. The early choice
    changes no result if the node has one core, a bundled scheduler and the default rule for ties,
    and if no job reads a register when it starts.
    """
    is_plain = node.cores == 1 and node.ties == BY_RELEASE and not node.asks_ranks
    return is_plain and not node.has_implicit_stages


@inlined
def _release_job(state: KernelTables, traffic: TrafficTables, node: NodeRow) -> int:
    """Give the next replica its job for the visit that is entering its stage.

    Returns:
        DONE, or a code for what Python must provide first.
    """
    progress = traffic.progress[0]
    instance = state.instances[state.visits[progress.entering].instance]
    replica = state.replicas[progress.replica]
    replica.number = instance.number  # The number decides the job's random cost.
    need = try_release(state, node, progress.replica, instance.deadline_ns, progress.entering)
    if need == DONE:
        hasten_timer(state, node, progress.replica)
        progress.replica = replica.next_of_task
    return need


@inlined
def _set_node_turn(state: KernelTables, traffic: TrafficTables, node: NodeRow) -> None:
    """Put a node on the agenda, for its next completion, timer or choice of jobs."""
    end_ns = state.cores[first_to_end(state, node)].end_ns
    start_ns = node.now_ns if node.stirred else max(node.now_ns, first_timer_ns(state, node))
    set_turn(traffic, node.index, min(key_of(end_ns, ENDING), key_of(start_ns, STARTING)))
