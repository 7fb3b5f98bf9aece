"""Chooses QoS levels in the manner of Q-RAM: greedily, and then by swapping one for another.

No threshold is involved. A level falls only if the misses that this avoids would cost more.
"""

from qosdx.core.compiling import inlined, subroutine
from qosdx.rms.model.changes import set_level
from qosdx.rms.model.nodes import level_of
from qosdx.rms.model.tables import NONE, SAFE, DraftTables
from qosdx.rms.model.trust import STEEPEST

_ROUNDING = 1e-9  # A smaller share of a task's utility is no gain.
_MOST_STEPS = 20  # A search ends after so many steps for each level, should rounding make it cycle.
_DEEP_TROUBLE = 0.5  # Misses that cost this share of a task's utility may take many steps to end.
# A fall is tried only if misses cost at least this share of what it gives up. The share is well
# below 1, since a fall that is part of a swap also pays by the level that it lets rise.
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
    """Change the chosen tasks' levels while that gains anything, and return the gain."""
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
    """Take the best step, or else the best swap, until none gains anything."""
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
    """Try a search from the lowest levels, since far into an overload no single step helps."""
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
    """Change the one level that gains most, if any does, and return the gain."""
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
    """Raise one task and lower another, if any such pair gains anything, and return the gain."""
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
    """Tell whether misses cost nearly as much as a lower level would. This only saves time."""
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
                loss += min(chain.loss, STEEPEST * chain.predicted_loss)  # Links lose the rest.
            at = draft.replicas[at].next_on_node
    return loss


@inlined
def _is_allowed(draft: DraftTables, index: int, risk_before: float) -> bool:
    """Tell whether a task may keep the level that is being tried.

    One that is raised must leave `raise_margin` free. Above the level at which it started, it must
    not put intact hard work at risk either.
    """
    task, terms = draft.tasks[index], draft.terms[0]
    if task.level > task.first_ordered and terms.hard_risk > risk_before + SAFE:
        return False
    if task.level <= task.ordered_level:
        return True
    first = index * terms.width
    for at in range(first, first + draft.tasks[index].replicas if terms.raise_margin else first):
        node = draft.nodes[draft.replicas[at].node]
        if (1 - node.load) * node.left < terms.headroom + node.cpu_margin + terms.raise_margin:
            return False
    return True
