"""Chooses the QoS levels in a draft: greedily, and then by swapping one level for another.

This follows Q-RAM, the QoS-based resource allocation model. No threshold is involved: a level falls
only if the misses that this avoids would cost more than the utility that is given up.

A *draft* is a copy of the allocation on which changes are tried. A search first *chooses* the tasks
whose levels may change, then calls `improve_levels`, and ends with `release_chosen`. A *step*
changes one task's level, and a *swap* raises one task and lowers another. Gains are in weighted
utility for each second. This code runs compiled.
"""

from qosdx.core.compiling import inlined, subroutine
from qosdx.rms.model.changes import set_level
from qosdx.rms.model.nodes import level_of
from qosdx.rms.model.tables import NONE, SAFE, DraftTables
from qosdx.rms.model.trust import STEEPEST

_ROUNDING = 1e-9  # A gain below this share of a task's utility is only a rounding error.
_MOST_STEPS = (
    20  # A search ends after this many steps for each level, should rounding make it cycle.
)
# If misses cost this share of a task's utility, no single step may help. The search is then
# repeated from the lowest levels.
_DEEP_TROUBLE = 0.5
# A lower level is tried only if misses cost at least this share of the utility that it gives up.
# The share is well below 1, since in a swap the lower level also pays by letting another task rise.
_WORTH_A_TRY = 1 / 8


@inlined
def choose_around(draft: DraftTables, node: int) -> None:
    """Add a node's tasks to those whose levels may change, with all stages of their chains."""
    at = draft.nodes[node].replica
    while at != NONE:
        choose(draft, draft.replicas[at].task)
        at = draft.replicas[at].next_on_node


@inlined
def choose(draft: DraftTables, index: int) -> None:
    """Add a task to those whose levels may change, with the other stages of its chains."""
    task = draft.tasks[index]
    for member in range(task.first_chain, task.first_chain + task.chains):
        chain = draft.chains[draft.chains_of_tasks[member]]
        for at in range(chain.first_stage, chain.last_stage + 1):
            _add(draft, draft.stages[at].task)
    _add(draft, index)


@inlined
def _add(draft: DraftTables, index: int) -> None:
    """Add one task to the chosen ones, unless it is among them, and remember its level."""
    task, terms = draft.tasks[index], draft.terms[0]
    if not task.is_chosen:
        task.is_chosen, task.level_before = True, task.level
        draft.chosen[terms.chosen] = index
        terms.chosen += 1


@inlined
def release_chosen(draft: DraftTables) -> None:
    """End a search, so that no task is chosen any more."""
    for at in range(draft.terms[0].chosen):
        draft.tasks[draft.chosen[at]].is_chosen = False
    draft.terms[0].chosen = 0


@subroutine
def improve_levels(draft: DraftTables) -> float:
    """Change the chosen tasks' levels for as long as that gains anything.

    Returns:
        The gain in the draft's value.
    """
    gain = _climb(draft)
    for at in range(draft.terms[0].chosen):
        task = draft.tasks[draft.chosen[at]]
        if (
            task.level > task.lowest
            and _at_stake(draft, draft.chosen[at]) > _DEEP_TROUBLE * task.best
        ):
            return gain + _climb_from_the_bottom(draft)
    return gain


@subroutine
def _climb(draft: DraftTables) -> float:
    """Take the best step, or else the best swap, until none gains anything.

    Returns:
        The gain in the draft's value.
    """
    gain, most_steps = 0.0, 0
    for at in range(draft.terms[0].chosen):
        most_steps += _MOST_STEPS * draft.tasks[draft.chosen[at]].levels
    for _ in range(most_steps):
        step = _take_best_step(draft)
        if step == 0 and not draft.terms[0].looks_ahead:  # Swaps are too fine for a forecast.
            step = _take_best_swap(draft)
        if step == 0:
            break
        gain += step
    return gain


@inlined
def _climb_from_the_bottom(draft: DraftTables) -> float:
    """Search again from the lowest levels, and keep the result only if it is better.

    Far into an overload, no single step helps, so a search from the present levels gets stuck.

    Returns:
        The gain in the draft's value, or 0 if the former levels were restored.
    """
    gain, chosen = 0.0, draft.terms[0].chosen
    for at in range(chosen):
        task = draft.tasks[draft.chosen[at]]
        task.level_kept = task.level
        gain += set_level(draft, draft.chosen[at], task.lowest)
    gain += _climb(draft)
    if gain > _ROUNDING * draft.tasks[draft.chosen[0]].best:
        return gain
    for at in range(chosen):
        set_level(draft, draft.chosen[at], draft.tasks[draft.chosen[at]].level_kept)
    return 0.0


@inlined
def _take_best_step(draft: DraftTables) -> float:
    """Make the one change of a level that gains most.

    Returns:
        The gain, or 0 if no step gains anything.
    """
    reach, best, best_task, best_level = draft.terms[0].reach, 0.0, 0, 0
    risk = draft.terms[0].hard_risk
    for at in range(draft.terms[0].chosen):
        index = draft.chosen[at]
        task = draft.tasks[index]
        now = task.level
        lowest = max(task.lowest, now - reach) if _may_gain_by_falling(draft, index) else now
        for level in range(lowest, min(task.highest, now + reach) + 1):
            if level == now:
                continue
            gain = set_level(draft, index, level)
            if gain > max(best, _ROUNDING * task.best) and _is_allowed(draft, index, risk):
                best, best_task, best_level = gain, index, level
            set_level(draft, index, now)
    if best:
        set_level(draft, best_task, best_level)
    return best


@inlined
def _take_best_swap(draft: DraftTables) -> float:
    """Raise one task and lower another, choosing the pair that gains most.

    Returns:
        The gain, or 0 if no swap gains anything.
    """
    best, best_up, best_down, chosen = 0.0, 0, 0, draft.terms[0].chosen
    risk = draft.terms[0].hard_risk
    for one in range(chosen):
        up = draft.chosen[one]
        rising = draft.tasks[up]
        if rising.level >= rising.highest:
            continue
        first_gain = set_level(draft, up, rising.level + 1)
        for other in range(chosen):
            down = draft.chosen[other]
            falling = draft.tasks[down]
            if (
                down == up
                or falling.level <= falling.lowest
                or not _may_gain_by_falling(draft, down)
            ):
                continue
            gain = first_gain + set_level(draft, down, falling.level - 1)
            if gain > max(best, _ROUNDING * rising.best) and _is_allowed(draft, up, risk):
                best, best_up, best_down = gain, up, down
            set_level(draft, down, falling.level + 1)
        set_level(draft, up, rising.level - 1)
    if best:
        set_level(draft, best_up, draft.tasks[best_up].level + 1)
        set_level(draft, best_down, draft.tasks[best_down].level - 1)
    return best


@inlined
def _may_gain_by_falling(draft: DraftTables, index: int) -> bool:
    """Return whether a lower level is worth trying for a task. This test only saves time.

    It is worth trying if the task has been raised above its ordered level, or if misses cost a fair
    share of what the lower level gives up.
    """
    task = draft.tasks[index]
    if task.level == 0:
        return False
    kept = draft.levels[task.first_level + task.level - 1].utility / level_of(draft, task).utility
    given_up = task.best * (1 - kept)
    return task.level > task.ordered_level or _at_stake(draft, index) > _WORTH_A_TRY * given_up


@inlined
def _at_stake(draft: DraftTables, index: int) -> float:
    """Return what misses cost on a task's nodes, and in the chains that pass through those."""
    first, loss = index * draft.terms[0].width, 0.0
    for row in range(first, first + draft.tasks[index].replicas):
        node = draft.nodes[draft.replicas[row].node]
        loss += 0.0 if node.is_lost else node.loss
        at = node.replica if node.stages else NONE
        while at != NONE:
            task = draft.tasks[draft.replicas[at].task]
            for member in range(task.first_chain, task.first_chain + task.chains):
                chain = draft.chains[draft.chains_of_tasks[member]]
                # Any further loss of the chain is on its links, where no level helps.
                loss += min(chain.loss, STEEPEST * chain.predicted_loss)
            at = draft.replicas[at].next_on_node
    return loss


@inlined
def _is_allowed(draft: DraftTables, index: int, risk_before: float) -> bool:
    """Return whether a task may keep the level that is being tried.

    A task that is raised must leave `raise_margin` free on its nodes. Above the level at which it
    started, it must also not raise the risk to hard work beyond `risk_before`.
    """
    task, terms = draft.tasks[index], draft.terms[0]
    if task.level > task.first_ordered and terms.hard_risk > risk_before + SAFE:
        return False
    if task.level <= task.ordered_level:
        return True
    first = index * terms.width
    checked = task.replicas if terms.raise_margin else 0
    for at in range(first, first + checked):
        node = draft.nodes[draft.replicas[at].node]
        if (1 - node.load) * node.left < terms.headroom + node.cpu_margin + terms.raise_margin:
            return False
    return True
