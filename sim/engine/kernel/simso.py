"""SimSo's order of events within one instant, which settles the ties between jobs of equal rank.

Jobs of different rank come out the same in any order, so only nodes with one of SimSo's rules for
ties use this module. benchmarks/simulator/simso_agreement.py checks it against SimSo.

SimSo 0.8.5 handles the events of an instant in the order in which they were *foreseen*, that is put
on its calendar. Here a node's queue `news` lists, in that order, the replicas whose oldest job has
ended or is new at this instant.

In SimSo each core is a process. It hears of the events of the jobs that last ran on it, and then
*owes* one scheduling decision for each. It makes a decision while it holds the scheduler's lock.
These steps take no simulated time, but the cores take turns at them, first come, first served. A
core's `stamp` is its sequence number in that line.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.cores import admit, choose_core, hand_over, next_stamp, send_back
from qosdx.sim.engine.kernel.queues import before, entry_at, insert_in_order, remove, size
from qosdx.sim.engine.kernel.records import (
    NONE,
    SIMSO_EDF,
    CoreRow,
    KernelTables,
    NodeRow,
    ReplicaRow,
)

# Events that were foreseen at the same time come in this order.
_RELEASE, _ABORT, _COMPLETION = range(3)

# A core's `step` is one of these. From _SAVING on, the core is in line for a turn.
#   ASLEEP: It has nothing to do at this instant.
#   _LOCKED_OUT: It waits for the scheduler's lock.
#   _LOST_ITS_JOB: Its job has ended, and it has yet to be put in line.
#   _SAVING: It will save its job's context, which takes a turn.
#   _WORKING: It will hear of an event, or make a decision.
#   _DECIDED: It holds the lock, and will carry out its decision.
#   _LOADING: It will load its job's context, and then sleep.
ASLEEP, _LOCKED_OUT, _LOST_ITS_JOB, _SAVING, _WORKING, _DECIDED, _LOADING = range(7)


@inlined
def note_release(state: KernelTables, node: NodeRow, index: int) -> None:
    """Add the release of a replica's job to the news. It was foreseen at the previous release."""
    replica = state.replicas[index]
    _note(state, node, index, replica.released_ns, _RELEASE, replica.turn)


@inlined
def note_end(state: KernelTables, node: NodeRow, index: int, aborted: bool) -> None:
    """Add the end of a replica's oldest job to the news.

    An abort was foreseen at the job's release, and a completion when its core last loaded it.
    """
    replica = state.replicas[index]
    job, core = state.jobs[replica.job], state.cores[replica.last_core]
    if aborted:
        _note(state, node, index, job.release_ns, _ABORT, job.turn)
    else:
        _note(state, node, index, core.loaded_ns, _COMPLETION, core.stamp)
    replica.has_ended = True


@inlined
def _note(
    state: KernelTables, node: NodeRow, index: int, foreseen_ns: int, kind: int, turn: int
) -> None:
    """Put a replica in the news, at the place of its first event of this instant."""
    replica = state.replicas[index]
    if not replica.in_news:
        replica.in_news = True
        replica.has_ended = False
        replica.news_core = replica.last_core
        insert_in_order(state, node.news, foreseen_ns, kind, turn, index)


@inlined
def follow_news(state: KernelTables, node: NodeRow) -> None:
    """Admit the jobs that have become ready at this instant, and give out cores as SimSo does."""
    news = size(state, node.news)
    for place in range(news):
        index = entry_at(state, node.news, place).replica
        state.replicas[index].in_news = False
        # SimSo's EDF sees a new job even before any core has heard of it.
        if node.cores == 1 or node.ties == SIMSO_EDF:
            _admit_if_new(state, node, index)
    if node.cores == 1:  # A single core has nobody to take turns with.
        state.cores[node.first_core].loaded_ns = node.now_ns
    elif news == 1 and _is_one_event(state.replicas[entry_at(state, node.news, 0).replica]):
        _decide_alone(state, node, entry_at(state, node.news, 0).replica)
    else:
        _wake_cores(state, node)
        _take_turns(state, node)
    state.queues[node.news].size = 0


@inlined
def _admit_if_new(state: KernelTables, node: NodeRow, index: int) -> None:
    """Put the replica's oldest job in the ready queue, unless it is there or running already."""
    if state.replicas[index].job != NONE and not state.replicas[index].admitted:
        admit(state, node, index)


@inlined
def _is_one_event(replica: ReplicaRow) -> bool:
    """Return whether the replica has either an ended job or a new one, but not both."""
    return replica.has_ended == (replica.job == NONE)


@inlined
def _decide_alone(state: KernelTables, node: NodeRow, index: int) -> None:
    """Handle an instant with a single event, which is the usual case.

    The result is the same as with `_take_turns`, in a fraction of the time.
    """
    _admit_if_new(state, node, index)
    decider = state.replicas[index].news_core
    target = choose_core(state, node, decider)
    chosen = _take_best(state, node, target)
    _load(node, state.cores[decider])
    if chosen != NONE:
        hand_over(state, node, target, chosen)
        _load(node, state.cores[target])


@inlined
def _load(node: NodeRow, core: CoreRow) -> None:
    """Let a core load its job's context, and go to sleep."""
    core.loaded_ns = node.now_ns
    _line_up(node, core, ASLEEP)


@inlined
def _wake_cores(state: KernelTables, node: NodeRow) -> None:
    """Put each core that has news in line, in the order of the news."""
    for place in range(size(state, node.news)):
        replica = state.replicas[entry_at(state, node.news, place).replica]
        if replica.has_ended:
            state.cores[replica.news_core].step = _LOST_ITS_JOB
    for place in range(size(state, node.news)):
        replica = state.replicas[entry_at(state, node.news, place).replica]
        core = state.cores[replica.news_core]
        core.event = 0
        if replica.has_ended and core.step == _LOST_ITS_JOB:
            _line_up(node, core, _WORKING)
        else:
            _wake(node, core)


@inlined
def _take_turns(state: KernelTables, node: NodeRow) -> None:
    """Let the cores take their steps, first come, first served, until none is in line."""
    # The core `holder` has the lock. It has decided that the replica `chosen` gets the core
    # `target`.
    holder = chosen = target = NONE
    while True:
        index = _longest(state, node, _SAVING, _LOADING)
        if index == NONE:
            return
        core = state.cores[index]
        if core.step == _SAVING:
            _line_up(node, core, _WORKING)
            continue
        if core.step == _LOADING:
            _load(node, core)
            continue
        if core.step == _DECIDED:
            holder = _carry_out(state, node, core, chosen, target)

        if _hear_of_an_event(state, node, index):
            continue
        if not core.owed:
            _line_up(node, core, ASLEEP if core.replica == NONE else _LOADING)
        elif holder != NONE and holder != index:
            _line_up(node, core, _LOCKED_OUT)
        else:
            holder = index
            core.owed -= 1
            target = choose_core(state, node, index)
            chosen = _take_best(state, node, target)
            _line_up(node, core, _DECIDED)


@inlined
def _hear_of_an_event(state: KernelTables, node: NodeRow, index: int) -> bool:
    """Let the core `index` hear of its next event, and return whether it had one.

    The core goes through the news twice: first for the ends of jobs, and then for new jobs.

    Returns:
        True if the core has spent its turn on an event.
    """
    core, news = state.cores[index], size(state, node.news)
    while core.event < 2 * news:
        is_end = core.event < news
        about = entry_at(state, node.news, core.event if is_end else core.event - news).replica
        replica = state.replicas[about]
        core.event += 1
        if replica.news_core == index and (replica.has_ended if is_end else replica.job != NONE):
            if not is_end:
                _admit_if_new(state, node, about)
            _line_up(node, core, _WORKING)
            # The job's core owes the decision. That is another core if the job has just moved.
            state.cores[replica.last_core].owed += 1
            _wake(node, state.cores[replica.last_core])
            return True
    return False


@inlined
def _take_best(state: KernelTables, node: NodeRow, target: int) -> int:
    """Return the replica whose job is to get the core `target`, or NONE if none should.

    That job is the best in the ready queue, and is removed from it.
    """
    if not size(state, node.waiting):
        return NONE
    best, core = entry_at(state, node.waiting, 0), state.cores[target]
    if core.replica != NONE and not before(best, core):
        return NONE
    chosen = best.replica
    remove(state, node.waiting, chosen)
    send_back(state, node, target)
    return chosen


@inlined
def _carry_out(
    state: KernelTables, node: NodeRow, decider: CoreRow, chosen: int, target: int
) -> int:
    """Carry out a decision, which gives the core `target` to the replica `chosen`, if any.

    If the decider owes no more decisions, the core that has been locked out longest gets the lock.
    Of that core and the target, the one that has waited longer wakes first.

    Returns:
        The core to which the lock is handed, or NONE.
    """
    heir = NONE if decider.owed else _longest(state, node, _LOCKED_OUT, _LOCKED_OUT)
    if heir != NONE and state.cores[heir].stamp < state.cores[target].stamp:
        _line_up(node, state.cores[heir], _WORKING)
    if chosen != NONE:
        _wake(node, state.cores[target])
        hand_over(state, node, target, chosen)
    if heir != NONE and state.cores[heir].step == _LOCKED_OUT:
        _line_up(node, state.cores[heir], _WORKING)
    return heir


@inlined
def _wake(node: NodeRow, core: CoreRow) -> None:
    """Put a sleeping core in line. A core that has a job spends its first turn on saving it."""
    if core.step == ASLEEP:
        _line_up(node, core, _WORKING if core.replica == NONE else _SAVING)
    elif core.step == _LOADING:
        core.step = _SAVING


@inlined
def _line_up(node: NodeRow, core: CoreRow, step: int) -> None:
    """Set a core's next step, and give it a sequence number behind all the others."""
    core.step = step
    core.stamp = next_stamp(node)


@inlined
def _longest(state: KernelTables, node: NodeRow, first_step: int, last_step: int) -> int:
    """Return the core that has waited longest of those whose step is in this range, or NONE."""
    found = NONE
    for index in range(node.first_core, node.first_core + node.cores):
        core = state.cores[index]
        if first_step <= core.step <= last_step and (
            found == NONE or core.stamp < state.cores[found].stamp
        ):
            found = index
    return found
