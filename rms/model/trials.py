"""The compiled operations on a draft: fitting its levels, and trying or making a change of a task.

A *draft* is a copy of the allocation on which changes are tried, and the class `Draft` calls these
functions. To *fit* levels is to choose those that earn most. A *shortfall* is how much less than
their best some tasks earn. Gains and shortfalls are in weighted utility for each second.
"""

from typing import Any, NamedTuple

from qosdx.core.compiling import Compiled, inlined
from qosdx.rms.model.changes import mark_hosts_stale, reassess, relocate, set_level
from qosdx.rms.model.levels import choose, choose_around, improve_levels, release_chosen
from qosdx.rms.model.nodes import level_of
from qosdx.rms.model.tables import NONE, DraftTables

# Hard work counts as safe only if it would be so with costs this many times as high.
_STRESS = 1.25


class Load(NamedTuple):
    """What a task demands beyond its declarations."""

    work: float  # Its jobs cost this multiple of the declared cost.
    spin_cpu: float  # A thread burns this share of a core of speed 1 outside its jobs.
    leak_mb: float  # It holds this much memory beyond the declared.


class Prospect(NamedTuple):
    """What comes of a change, once the levels have been fitted to it."""

    gain: float  # The draft's value rises by this much.
    shortfall: float  # This sums what the task's old and new nodes then earn less than their best.


@Compiled
def fit(draft: DraftTables, is_wanted: Any, changed: Any) -> int:
    """Fit the levels around each wanted node that earns less than it could, or has stages.

    Args:
        draft: The draft's tables.
        is_wanted: Whether to fit each node.
        changed: The array that receives the tasks that are not at their ordered levels afterwards.

    Returns:
        The number of tasks in `changed`.
    """
    for index in range(len(draft.nodes)):
        node = draft.nodes[index]
        if (
            is_wanted[index]
            and not node.is_lost
            and (node.stages or node.value < node.best - 1e-12)
        ):
            choose_around(draft, index)
            improve_levels(draft)
            release_chosen(draft)
    count = 0
    for index in range(len(draft.tasks)):
        if draft.tasks[index].level != draft.tasks[index].ordered_level:
            changed[count] = index
            count += 1
    return count


@Compiled
def pin(draft: DraftTables, index: int, level: int) -> None:
    """Put the task at `index` at a level, where no fit changes it until the next survey."""
    set_level(draft, index, level)
    draft.tasks[index].lowest = draft.tasks[index].highest = level


@Compiled
def change(
    draft: DraftTables, index: int, hosts: Any, replicas: int, load: Load, fits: bool, keeps: bool
) -> tuple[float, float]:
    """Put a task on other nodes, or give it another load, and value the result.

    Args:
        draft: The draft's tables.
        index: The task's index.
        hosts: An array that starts with the task's new nodes. Its second half is working space.
        replicas: The number of those nodes.
        load: What the task demands after the change.
        fits: Whether to fit the levels on the old and new nodes to the change.
        keeps: Whether to keep the change. If not, the draft is left as it was.

    Returns:
        The gain and the shortfall, as in a `Prospect`.
    """
    task, terms = draft.tasks[index], draft.terms[0]
    before, replicas_before = Load(task.work, task.spin_cpu, task.leak_mb), task.replicas
    hosts_before = hosts[terms.width :]
    choose(draft, index)
    for rank in range(replicas_before):
        hosts_before[rank] = draft.replicas[index * terms.width + rank].node
        choose_around(draft, hosts_before[rank])
    for rank in range(replicas):
        choose_around(draft, hosts[rank])

    gain = _put(draft, index, hosts, replicas, load)
    if fits:
        gain += improve_levels(draft)
    on_new_hosts = _shortfall(draft, hosts, replicas)
    shortfall = on_new_hosts + _shortfall(draft, hosts_before, replicas_before)
    if not keeps:
        for at in range(terms.chosen):
            chosen = draft.tasks[draft.chosen[at]]
            if chosen.level != chosen.level_before:
                chosen.level = chosen.level_before
                mark_hosts_stale(draft, draft.chosen[at])
        _put(draft, index, hosts_before, replicas_before, before)
    release_chosen(draft)
    return gain, shortfall


@Compiled
def put_under_stress(draft: DraftTables, nodes: Any, count: int) -> None:
    """Slow down the nodes `nodes[:count]`, and raise their tasks to the top levels.

    The other stages of those tasks' chains are raised too.
    """
    for at in range(count):
        draft.nodes[nodes[at]].slowness *= _STRESS
        choose_around(draft, nodes[at])
    for at in range(draft.terms[0].chosen):
        task = draft.tasks[draft.chosen[at]]
        task.level = task.levels - 1
        mark_hosts_stale(draft, draft.chosen[at])
    release_chosen(draft)
    reassess(draft, NONE)


@Compiled
def shortfall_around(draft: DraftTables, nodes: Any, count: int) -> float:
    """Return how much less than their best the tasks on `nodes[:count]` and their chains earn."""
    shortfall = 0.0
    for at in range(count):
        shortfall += draft.nodes[nodes[at]].loss
        choose_around(draft, nodes[at])
    for at in range(draft.terms[0].chosen):
        task = draft.tasks[draft.chosen[at]]
        if task.chains == 0:
            shortfall += task.best - task.weight * level_of(draft, task).utility
        for member in range(task.first_chain, task.first_chain + task.chains):
            chain = draft.chains[draft.chains_of_tasks[member]]
            if draft.chosen[at] == draft.stages[chain.first_stage].task:  # Each chain counts once.
                shortfall += chain.best - chain.value
    release_chosen(draft)
    return shortfall


@inlined
def _put(draft: DraftTables, index: int, hosts: Any, replicas: int, load: Load) -> float:
    """Put a task with this load on `hosts[:replicas]`, without fitting any level.

    Returns:
        The gain in the draft's value.
    """
    task = draft.tasks[index]
    task.work, task.spin_cpu, task.leak_mb = load
    relocate(draft, index, hosts, replicas)
    return reassess(draft, index)


@inlined
def _shortfall(draft: DraftTables, nodes: Any, count: int) -> float:
    """Return how much less than their best the nodes `nodes[:count]` earn, apart from chains."""
    shortfall = 0.0
    for at in range(count):
        shortfall += draft.nodes[nodes[at]].best - draft.nodes[nodes[at]].value
    return shortfall
