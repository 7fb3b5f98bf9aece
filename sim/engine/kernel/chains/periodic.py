"""The rules of periodic stages, each of which reads the newest value from its registers.

A stage has one *register* in each chain that it serves, which the stage before it overwrites. With
implicit communication, a job reads when it first runs, and writes when it completes. With a logical
execution time (LET), it reads at its release, and writes at its deadline.

A job has one *visit* for each chain that its task serves, which holds the value that it has read
there. The first of them stands for the job. Visits with the same next task follow each other, and
one message carries all of their values.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.chain_records import StageRow
from qosdx.sim.engine.kernel.chains import freshness
from qosdx.sim.engine.kernel.chains.messages import down_account_of, send
from qosdx.sim.engine.kernel.chains.sources import make_ready, new_instance, new_visit
from qosdx.sim.engine.kernel.chains.traffic import TrafficTables
from qosdx.sim.engine.kernel.records import NONE, KernelTables, NodeRow
from qosdx.sim.engine.kernel.tracing import trace_read
from qosdx.sim.engine.kernel.visits import finish_one, first_visit, note_lost_job


@inlined
def release(state: KernelTables, traffic: TrafficTables, index: int) -> None:
    """Begin the next period of the stage whose timer is the source `index`, and release its job.

    This also begins the next period of each chain that ends with the stage.
    """
    source = state.sources[index]
    at = source.first_stage
    while at != NONE:
        if state.stages[at].outputs == 0:
            freshness.begin_period(state, state.stages[at].chain, source.release_ns)
        at = state.stages[at].next_of_task
    if state.tasks[source.task].replica == NONE:
        return
    row = new_instance(state, index, state.tasks[source.task].deadline_ns)
    state.instances[row].under_way = 1
    state.instances[row].must_read = True
    visit, at = first_visit(state, row), source.first_stage
    while at != NONE:
        new_visit(state, visit, row, at)
        state.visits[visit].worth = state.stages[at].utility
        visit, at = visit + 1, state.stages[at].next_of_task
    make_ready(state, traffic, first_visit(state, row))


@inlined
def read_on_cores(state: KernelTables, node: NodeRow) -> None:
    """Let each job that has just got its first core on this node read its registers.

    If the task has several replicas, the first of them to run reads for all.
    """
    for core in range(node.first_core, node.first_core + node.cores):
        if state.cores[core].replica == NONE:
            continue
        replica = state.replicas[state.cores[core].replica]
        index = state.jobs[replica.job].visit
        if index != NONE and state.instances[state.visits[index].instance].must_read:
            read(state, index, node.now_ns)


@inlined
def read(state: KernelTables, index: int, now_ns: int) -> None:
    """Copy a task's registers into the visits of its job, of which `index` is the first.

    Where the task is a chain's first stage, it takes a new sample.
    """
    instance = state.instances[state.visits[index].instance]
    at = state.visits[index].stage
    instance.must_read = False
    while at != NONE:
        stage, visit = state.stages[at], state.visits[index]
        if stage.inputs == 0:
            stage.sample_ns = now_ns
            freshness.note_sample(state, stage.chain, now_ns)
        visit.sample_ns = stage.sample_ns
        visit.worth *= stage.worth
        trace_read(state, at, instance.number, now_ns)
        index, at = index + 1, stage.next_of_task


@inlined
def write(state: KernelTables, traffic: TrafficTables, index: int) -> None:
    """Pass on the values that a completed job has read, given the job's first visit `index`.

    Each value goes to the next stage's register, or becomes its chain's output. If the task has
    left, or any of its replicas is down, nothing is written.
    """
    row, at = state.visits[index].instance, state.visits[index].stage
    task, now_ns = state.stages[at].task, traffic.progress[0].now_ns
    down_account = down_account_of(state, task)
    told = NONE  # The last message went to this task, and carried all the values meant for it.
    while at != NONE:
        stage = state.stages[at]
        if state.tasks[task].replica == NONE or down_account != NONE:
            note_lost_job(state, stage, now_ns, down_account)
        elif stage.outputs == 0:
            freshness.put_out(state, stage.chain, state.visits[index], now_ns)
        elif _next_task(state, stage) != told:
            told = _next_task(state, stage)
            state.visits[index].parts = 1  # This part ends once all the messages are sent.
            state.visits[index].is_alive = send(state, traffic, stage.first_edge, index)
            receive(state, index, now_ns, now_ns)
        index, at = index + 1, stage.next_of_task
    finish_one(state, row)


@inlined
def receive(state: KernelTables, index: int, sent_ns: int, now_ns: int) -> None:
    """Note that one part of a message has come. With the last, the next task's registers change.

    Args:
        state: The kernel's tables.
        index: The first of the sender's visits whose values the message carries.
        sent_ns: The time at which the message was sent.
        now_ns: The present time.
    """
    carrier = state.visits[index]
    carrier.parts -= 1
    if carrier.parts > 0:
        return
    at, task = carrier.stage, _next_task(state, state.stages[carrier.stage])
    while at != NONE and _next_task(state, state.stages[at]) == task:
        visit, following = state.visits[index], state.stages[at + 1]
        if carrier.is_alive:
            following.hops += 1
            following.hop_ns += now_ns - sent_ns
        else:
            following.lost_in_hop += 1
        # An older value never replaces a newer one. After a move, a newer value can overtake one
        # that is still on the old link.
        if carrier.is_alive and visit.sample_ns >= following.sample_ns:
            following.sample_ns = visit.sample_ns
            following.worth = visit.worth
            following.written_by = state.instances[visit.instance].number
        index, at = index + 1, state.stages[at].next_of_task


@inlined
def _next_task(state: KernelTables, stage: StageRow) -> int:
    """Return the task that reads this stage's values, or NONE for a chain's last stage."""
    if stage.outputs == 0:
        return NONE
    return state.stages[state.edges[stage.first_edge].receiver].task
