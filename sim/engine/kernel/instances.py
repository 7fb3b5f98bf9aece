"""An instance's books: it waits for its parts, and is counted once, as completed or lost."""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.records import (
    CANCELLED,
    DROPPED,
    LATE,
    NONE,
    ON_TIME,
    InstanceRow,
    KernelTables,
    TaskRow,
)
from qosdx.sim.engine.kernel.responses import count_response


@inlined
def count_end(tally: TaskRow, how: int, worth: float, best: float, miss_ns: int) -> None:
    """A job has ended, or an instance. If that is a miss, it was certain from `miss_ns`."""
    if how == CANCELLED:
        tally.cancelled += 1
        return
    tally.best_utility_ns += best
    if how <= LATE:
        tally.completed += 1
    if how == ON_TIME:
        tally.utility_ns += worth
        return
    tally.first_miss_ns = min(tally.first_miss_ns, miss_ns)
    if how == LATE:
        tally.late += 1
    else:
        tally.aborted += 1


@inlined
def book_loss(
    state: KernelTables, tally: TaskRow, how: int, worth: float, best: float, down_account: int
) -> None:
    """Add what a job or an instance has not earned to the account that is to blame.

    `down_account` is NONE unless it was lost because a replica was down.
    """
    if how == ON_TIME:
        state.lost_ns[tally.level_account] += best - worth
    elif down_account != NONE:
        state.lost_ns[down_account] += best
    elif how != CANCELLED:
        state.lost_ns[tally.miss_account] += best


@inlined
def end_part(state: KernelTables, index: int, how: int, end_ns: int, down_account: int) -> None:
    """One of its jobs has ended. If that was not completed, the instance is lost."""
    instance = state.instances[index]
    instance.parts -= 1
    if instance.is_open and (how > LATE or instance.parts == 0):
        stage = state.stages[instance.stage]
        if how < DROPPED:  # a stage that is down takes no time
            stage.visits += 1
            stage.stage_ns += max(0, end_ns - instance.since_ns)
        if LATE < how < CANCELLED:
            stage.lost_in_stage += 1
        if how > LATE or instance.stage == state.chains[instance.chain].last_stage:
            close(state, instance, how, end_ns, down_account)
        else:
            state.status[0].leaving = enlist(state, state.status[0].leaving, index)
    free_if_over(state, index)


@inlined
def close(
    state: KernelTables, instance: InstanceRow, how: int, end_ns: int, down_account: int
) -> None:
    """Count it. What is left of its jobs and messages is not called back."""
    chain = state.chains[instance.chain]
    tally = state.tasks[chain.tally]
    instance.is_open = False
    count_end(tally, how, instance.worth, tally.best, min(instance.deadline_ns, end_ns))
    book_loss(state, tally, how, instance.worth, tally.best, down_account)
    if how == ON_TIME:
        chain.on_time += 1
    elif how != CANCELLED:
        chain.missed += 1
    if how <= LATE:
        latency_ns = end_ns - instance.release_ns
        count_response(state, chain.tally, latency_ns)
        chain.completed += 1
        chain.latency_ns += latency_ns
        chain.sampled_worst_ns = max(chain.sampled_worst_ns, latency_ns)
        chain.read_worst_ns = max(chain.read_worst_ns, latency_ns)


@inlined
def free_if_over(state: KernelTables, index: int) -> None:
    instance, status = state.instances[index], state.status[0]
    if instance.parts == 0 and not instance.is_open:
        instance.next = status.free_instance
        status.free_instance = index


@inlined
def enlist(state: KernelTables, first: int, index: int) -> int:
    """Add it to a list that is sorted by task and then by age. Returns the list's first."""
    instance, earlier, later = state.instances[index], NONE, first
    task = state.stages[instance.stage].task
    while later != NONE:
        other = state.instances[later]
        other_task = state.stages[other.stage].task
        if other_task > task or (other_task == task and other.number > instance.number):
            break
        earlier, later = later, other.next
    instance.next = later
    if earlier == NONE:
        return index
    state.instances[earlier].next = index
    return first
