"""The timers of graphs and of periodic stages, which begin instances and hold visits back.

Such a timer is a *source*. An *instance* is one pass through a graph, or one job of a periodic
stage, and a *visit* is what it does at one stage. A visit is *held* if it has to wait for a fixed
time: a graph's first stage for its later offset, or a stage with a logical execution time for the
deadline at which it writes.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.chain_records import SourceRow
from qosdx.sim.engine.kernel.chains.agenda import ENDING, MOVING, key_of, set_turn
from qosdx.sim.engine.kernel.chains.traffic import TrafficTables
from qosdx.sim.engine.kernel.records import NONE, KernelTables
from qosdx.sim.engine.kernel.visits import enlist


@inlined
def new_instance(state: KernelTables, index: int, deadline_ns: int) -> int:
    """Return the row of a new instance, which the source `index` releases now.

    `deadline_ns` counts from the release. The table of instances must have a free row.
    """
    status, source = state.status[0], state.sources[index]
    row = status.free_instance
    instance = state.instances[row]
    status.free_instance = instance.next
    instance.source = index
    instance.chain = source.chain
    instance.number = source.number
    instance.release_ns = source.release_ns
    instance.deadline_ns = source.release_ns + deadline_ns
    instance.is_open = source.chain != NONE
    instance.must_read = False
    return row


@inlined
def new_visit(state: KernelTables, index: int, instance: int, stage: int) -> None:
    """Prepare the row `index` of `visits`, for an instance's visit to a stage."""
    visit = state.visits[index]
    visit.instance = instance
    visit.stage = stage
    visit.last_edge = NONE
    visit.parts = state.stages[stage].inputs
    visit.is_alive = True


@inlined
def make_ready(state: KernelTables, traffic: TrafficTables, index: int) -> None:
    """Put the visit `index` on the list of those whose jobs are released at this instant."""
    progress = traffic.progress[0]
    progress.ready = enlist(state, progress.ready, index)


@inlined
def plan_next_instance(state: KernelTables, source: SourceRow) -> None:
    """Set the number and the release time of a source's next instance."""
    task = state.tasks[source.task]
    source.number += 1
    if task.dates == NONE:
        source.release_ns += task.period_ns
    else:
        source.release_ns = state.dates_ns[task.dates + source.number]


@inlined
def hold(state: KernelTables, traffic: TrafficTables, index: int, due_ns: int) -> None:
    """Hold the visit `index` until `due_ns`, when its source takes it up again."""
    visit = state.visits[index]
    at = state.instances[visit.instance].source
    earlier, later = NONE, state.sources[at].held
    while later != NONE and state.visits[later].time_ns <= due_ns:
        earlier, later = later, state.visits[later].next
    visit.time_ns, visit.next = due_ns, later
    if earlier == NONE:
        state.sources[at].held = index
        set_source_turn(state, traffic, at)
    else:
        state.visits[earlier].next = index


@inlined
def take_due(state: KernelTables, source: SourceRow, now_ns: int) -> int:
    """Return the source's first held visit and remove it, if it is due. Otherwise return NONE."""
    index = source.held
    if index == NONE or state.visits[index].time_ns > now_ns:
        return NONE
    source.held = state.visits[index].next
    return index


@inlined
def set_source_turn(state: KernelTables, traffic: TrafficTables, index: int) -> None:
    """Put the source `index` on the agenda, for its next release or its first held visit."""
    source = state.sources[index]
    key = key_of(source.release_ns, MOVING)
    if source.held != NONE:
        # A logical execution time ends in the phase in which jobs end. So all outputs of one
        # instant are sent together, in the order of their tasks.
        phase = ENDING if source.is_let else MOVING
        key = min(key, key_of(state.visits[source.held].time_ns, phase))
    set_turn(traffic, len(state.nodes) + index, key)
