"""The rules of a graph: job k of a stage is released when input k has come along all its edges.

An *instance* is one pass through the graph, and a *visit* is what it does at one stage. A visit is
*ready* once all its inputs have come, and its stage's jobs are then released. A parameter `index`
is a row of `visits`.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.chain_records import ChainRow, InstanceRow
from qosdx.sim.engine.kernel.chains.messages import down_account_of, is_too_late, send
from qosdx.sim.engine.kernel.chains.sources import hold, make_ready, new_instance, new_visit
from qosdx.sim.engine.kernel.chains.traffic import TrafficTables
from qosdx.sim.engine.kernel.records import DROPPED, NONE, KernelTables
from qosdx.sim.engine.kernel.visits import close, finish_one, first_visit


@inlined
def release(state: KernelTables, traffic: TrafficTables, source: int) -> None:
    """Begin a graph's next instance at all stages without inputs, unless one of them is absent.

    Args:
        state: The kernel's tables.
        traffic: The tables of links and turns.
        source: The row of the graph's timer.
    """
    chain, now_ns = state.chains[state.sources[source].chain], traffic.progress[0].now_ns
    if not _has_all_sources(state, chain):
        return
    row = new_instance(state, source, state.tasks[chain.tally].deadline_ns)
    instance = state.instances[row]
    instance.sinks_left = chain.sinks
    state.tasks[chain.tally].released += 1
    for place in range(chain.last_stage + 1 - chain.first_stage):
        index = first_visit(state, row) + place
        stage = state.stages[chain.first_stage + place]
        new_visit(state, index, row, chain.first_stage + place)
        if stage.inputs > 0:
            continue
        instance.under_way += 1
        if stage.lag_ns > 0:
            hold(state, traffic, index, now_ns + stage.lag_ns)
        else:
            make_ready(state, traffic, index)


@inlined
def _has_all_sources(state: KernelTables, chain: ChainRow) -> bool:
    """Return whether every stage without inputs has its task in the system."""
    for at in range(chain.first_stage, chain.last_stage + 1):
        stage = state.stages[at]
        if stage.inputs == 0 and state.tasks[stage.task].replica == NONE:
            return False
    return True


@inlined
def leave_stage(state: KernelTables, traffic: TrafficTables, index: int) -> None:
    """Send a finished visit's output along each edge of its stage.

    If the stage's task has left, or any of its replicas is down, the instance is lost instead.
    """
    visit, now_ns = state.visits[index], traffic.progress[0].now_ns
    instance, stage = state.instances[visit.instance], state.stages[visit.stage]
    down_account = down_account_of(state, stage.task)
    if state.tasks[stage.task].replica == NONE or down_account != NONE:
        stage.lost_in_stage += 1
        _lose(state, instance, now_ns, down_account)
    else:
        for edge in range(stage.first_edge, stage.first_edge + stage.outputs):
            # Visits lie in the same order as their stages, so this is the receiver's visit.
            following = index + state.edges[edge].receiver - visit.stage
            if not send(state, traffic, edge, following):
                _lose_on_hop(state, following, now_ns)
            receive(state, traffic, edge, following, now_ns)
    finish_one(state, visit.instance)


@inlined
def receive(
    state: KernelTables, traffic: TrafficTables, edge: int, index: int, sent_ns: int
) -> None:
    """Note that one thing that a visit waits for has come. With the last, the visit is ready.

    A visit waits for each of its edges until the sender has finished, and then for each message
    that is sent along that edge.

    Args:
        state: The kernel's tables.
        traffic: The tables of links and turns.
        edge: The edge along which the input has come.
        index: The visit that waits.
        sent_ns: The time at which the input was sent.
    """
    visit, now_ns = state.visits[index], traffic.progress[0].now_ns
    visit.parts -= 1
    if visit.parts > 0 or not visit.is_alive:
        return
    stage = state.stages[visit.stage]
    visit.last_edge = edge
    stage.hops += 1
    stage.hop_ns += now_ns - sent_ns
    if is_too_late(state, visit, now_ns):
        _lose_on_hop(state, index, now_ns)
    else:
        state.instances[visit.instance].under_way += 1
        make_ready(state, traffic, index)


@inlined
def lose_at_absent_stage(state: KernelTables, index: int, now_ns: int) -> None:
    """End a ready visit whose task has left the system, or has yet to arrive."""
    visit = state.visits[index]
    state.stages[visit.stage].lost_in_stage += 1
    _lose(state, state.instances[visit.instance], now_ns, NONE)
    finish_one(state, visit.instance)


@inlined
def _lose_on_hop(state: KernelTables, index: int, now_ns: int) -> None:
    """Fail a visit whose input was lost or came too late, which loses its instance."""
    visit = state.visits[index]
    state.stages[visit.stage].lost_in_hop += visit.is_alive
    visit.is_alive = False
    _lose(state, state.instances[visit.instance], now_ns, NONE)


@inlined
def _lose(state: KernelTables, instance: InstanceRow, now_ns: int, down_account: int) -> None:
    """Count an instance as lost, unless another branch has lost it already."""
    if instance.is_open:
        close(state, instance, DROPPED, now_ns, 0.0, down_account)
