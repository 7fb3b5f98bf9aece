"""Chooses the scheduler of each node: the one that the scenario names, or a user's own.

A scheduler is a function that ranks a job at its release, from its task and that task's present
level of quality. The job of the lowest rank runs. Here, `own` always means supplied by the user.
"""

from collections.abc import Mapping, Sequence

from qosdx.core.errors import InputError, defined_at, suggest
from qosdx.scenarios.files.contracts import check_takes
from qosdx.scenarios.files.parts import FreshParts
from qosdx.scenarios.files.scenario import Schedulers
from qosdx.sim.schedulers import SCHEDULERS, Scheduler
from qosdx.system.spec import Level, NodeSpec, TaskSpec


def own_schedulers(nodes: Sequence[NodeSpec], own: Schedulers | None) -> Mapping[str, Scheduler]:
    """Return a user's schedulers by the name of their node.

    Args:
        nodes: All nodes of the run.
        own: One scheduler for all nodes, a mapping for some of them, or None.

    Raises:
        InputError: If the mapping names an unknown node.
    """
    names = [node.name for node in nodes]
    if not isinstance(own, Mapping):
        return dict.fromkeys(names, own) if own else {}
    for name in own:
        if name not in names:
            raise InputError(f"There is no node {name!r} to schedule. {suggest(name, names)}")
    return own


def schedulers_of(
    nodes: Sequence[NodeSpec], parts: FreshParts, own: Schedulers | None
) -> list[Scheduler]:
    """Return each node's scheduler: the one that it names, unless `own` has one for it.

    Args:
        nodes: All nodes of the run.
        parts: The bundled and plug-in parts, from which a scheduler is taken by its name.
        own: The user's scheduler for all nodes, a mapping for some of them, or None.

    Raises:
        InputError: If `own` names an unknown node, or a scheduler takes the wrong arguments.
    """
    chosen = own_schedulers(nodes, own)
    return [_checked(chosen.get(node.name) or parts.scheduler(node.scheduler)) for node in nodes]


def _checked(scheduler: Scheduler) -> Scheduler:
    """Return a bundled scheduler as it is, and a user's wrapped in a check of each rank.

    Without the check, a rank of None would fail far from its cause, and NaN might not fail at all.
    """
    if scheduler in SCHEDULERS.values():
        return scheduler
    check_takes(scheduler, ("task", "level", "release_ns"))

    def rank(task: TaskSpec, level: Level, release_ns: int) -> float:
        found = scheduler(task, level, release_ns)
        if found is None or found != found:  # Only NaN differs from itself.
            raise InputError(f"{defined_at(scheduler)} returned {found}. Return the job's rank.")
        return found

    return rank
