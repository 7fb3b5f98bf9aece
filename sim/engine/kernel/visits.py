"""What the end of a stage's job means for its visit and its instance.

An *instance* is one pass through a graph, or one job of a periodic stage. A *visit* is what the
instance does at one stage, and it has a job on each replica of that stage. A parameter `how` is the
way in which a job ended. `down_account` is the account of lost utility that is to blame if the
job's replica was down, and is NONE otherwise.

A job can also end outside the chains' own loop, as when its node crashes. So this module only
counts, and puts a finished visit on the list `leaving`, from which that loop sends its output on.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.chain_records import InstanceRow, StageRow, VisitRow
from qosdx.sim.engine.kernel.records import CANCELLED, DROPPED, LATE, NONE, KernelTables
from qosdx.sim.engine.kernel.tallies import book_loss, count_end, count_in_chain


@inlined
def end_part(state: KernelTables, index: int, how: int, end_ns: int, down_account: int) -> None:
    """Note that one job of the visit `index` has ended. Unless it completed, the visit fails."""
    visit = state.visits[index]
    instance = state.instances[visit.instance]
    visit.parts -= 1
    if visit.is_alive and (how > LATE or visit.parts == 0):
        visit.is_alive = how <= LATE
        if instance.chain == NONE:
            _end_periodic_visit(state, visit, how, end_ns, down_account)
        else:
            _end_graph_visit(state, index, how, end_ns, down_account)
    if visit.parts > 0:
        return
    if visit.is_alive and (instance.chain == NONE or state.stages[visit.stage].outputs > 0):
        state.status[0].leaving = enlist(state, state.status[0].leaving, index)
    else:
        finish_one(state, visit.instance)


@inlined
def _end_graph_visit(
    state: KernelTables, index: int, how: int, end_ns: int, down_account: int
) -> None:
    """Count the end of a graph's visit, and end its instance if the visit decides it.

    An instance completes with the last of its sinks, and is lost with any visit that fails.
    """
    visit = state.visits[index]
    instance, stage = state.instances[visit.instance], state.stages[visit.stage]
    _count_time(stage, visit, how, end_ns)
    stage.lost_in_stage += LATE < how < CANCELLED
    if not instance.is_open:
        return
    if how > LATE:
        close(state, instance, how, end_ns, 0.0, down_account)
    elif stage.outputs == 0:
        instance.sinks_left -= 1
        if instance.sinks_left == 0:
            _count_critical_path(state, index)
            close(state, instance, how, end_ns, _worth(state, visit.instance), NONE)


@inlined
def _end_periodic_visit(
    state: KernelTables, visit: VisitRow, how: int, end_ns: int, down_account: int
) -> None:
    """Count the end of a periodic stage's job in each chain that its task serves."""
    at = visit.stage
    while at != NONE:
        stage = state.stages[at]
        _count_time(stage, visit, how, end_ns)
        if LATE < how < CANCELLED:
            note_lost_job(state, stage, end_ns, down_account)
        at = stage.next_of_task


@inlined
def note_lost_job(state: KernelTables, stage: StageRow, now_ns: int, down_account: int) -> None:
    """Count a periodic stage's job that writes nothing.

    If the stage was down, that is remembered, so that the downtime is blamed if the data go stale.
    """
    stage.lost_in_stage += 1
    if down_account != NONE:
        state.freshness[stage.chain].dropped_ns = now_ns
        state.freshness[stage.chain].down_account = down_account


@inlined
def _count_time(stage: StageRow, visit: VisitRow, how: int, end_ns: int) -> None:
    """Add the time that a visit has spent in a stage to the stage's counters."""
    if how < DROPPED:  # A dropped or cancelled job says nothing about the stage's time.
        stage.visits += 1
        stage.stage_ns += max(0, end_ns - visit.time_ns)


@inlined
def _count_critical_path(state: KernelTables, index: int) -> None:
    """Count the stages and edges on an instance's critical path.

    The path leads back from the last sink's visit `index` to a source, always along the input that
    arrived last.
    """
    while state.visits[index].last_edge != NONE:
        edge = state.edges[state.visits[index].last_edge]
        edge.critical += 1
        state.stages[edge.receiver].critical += 1
        # An instance's visits lie in the same order as its stages, so this is the sender's visit.
        index = index + edge.sender - edge.receiver
    state.stages[state.visits[index].stage].critical += 1


@inlined
def _worth(state: KernelTables, index: int) -> float:
    """Return what a completed instance earns if it is on time, at the levels that ran it."""
    chain, first = state.chains[state.instances[index].chain], first_visit(state, index)
    worth = state.tasks[chain.tally].worth
    for place in range(chain.last_stage + 1 - chain.first_stage):
        worth *= state.visits[first + place].worth
    return worth


@inlined
def close(
    state: KernelTables,
    instance: InstanceRow,
    how: int,
    end_ns: int,
    worth: float,
    down_account: int,
) -> None:
    """Count a graph's instance as completed or lost. Call this once, while it is still open.

    The instance's other branches know nothing of a loss, and go on.

    Args:
        state: The kernel's tables.
        instance: The instance that has ended.
        how: The way in which it ended, such as ON_TIME.
        end_ns: The time at which it ended.
        worth: The utility that it earns if it was on time.
        down_account: The account to blame if it was lost because a replica was down, or else NONE.
    """
    chain = state.chains[instance.chain]
    tally = state.tasks[chain.tally]
    instance.is_open = False
    count_end(tally, how, worth, tally.best, min(instance.deadline_ns, end_ns))
    book_loss(state, tally, how, worth, tally.best, down_account)
    count_in_chain(state, chain, how, end_ns - instance.release_ns)


@inlined
def first_visit(state: KernelTables, instance: int) -> int:
    """Return the row of an instance's first visit."""
    return instance * state.status[0].visits_each


@inlined
def finish_one(state: KernelTables, index: int) -> None:
    """Note the end of a visit or a message of the instance `index`. The last frees its row."""
    instance, status = state.instances[index], state.status[0]
    instance.under_way -= 1
    if instance.under_way == 0:
        instance.next = status.free_instance
        status.free_instance = index


@inlined
def enlist(state: KernelTables, first: int, index: int) -> int:
    """Add a visit to a linked list that is sorted by task, and then from old to new.

    Args:
        state: The kernel's tables.
        first: The list's first visit, or NONE if the list is empty.
        index: The visit to add.

    Returns:
        The list's first visit afterwards.
    """
    visit, earlier, later = state.visits[index], NONE, first
    while later != NONE and not _comes_before(state, visit, state.visits[later]):
        earlier, later = later, state.visits[later].next
    visit.next = later
    if earlier == NONE:
        return index
    state.visits[earlier].next = index
    return first


@inlined
def _comes_before(state: KernelTables, visit: VisitRow, other: VisitRow) -> bool:
    task, other_task = state.stages[visit.stage].task, state.stages[other.stage].task
    if task != other_task:
        return task < other_task
    return state.instances[visit.instance].number < state.instances[other.instance].number
