"""Which scheduler each node of a run gets."""

from collections.abc import Mapping, Sequence

from qosdx.core.errors import InputError, defined_at, suggest
from qosdx.scenarios.files.contracts import check_takes
from qosdx.scenarios.files.parts import FreshParts
from qosdx.scenarios.files.scenario import Schedulers
from qosdx.sim.schedulers import SCHEDULERS, Scheduler
from qosdx.system.spec import Level, NodeSpec, TaskSpec


def own_schedulers(nodes: Sequence[NodeSpec], own: Schedulers | None) -> Mapping[str, Scheduler]:
    """Those that a program passes, by their node's name. Raises InputError for an unknown node."""
    names = [node.name for node in nodes]
    if not isinstance(own, Mapping):
        return dict.fromkeys(names, own) if own else {}
    for name in own.keys() - set(names):
        raise InputError(f"There is no node {name!r} to schedule. {suggest(name, names)}")
    return own


def schedulers_of(
    nodes: Sequence[NodeSpec], parts: FreshParts, own: Schedulers | None
) -> list[Scheduler]:
    """The one that each node names, unless `own` replaces it."""
    chosen = own_schedulers(nodes, own)
    return [_checked(chosen.get(node.name) or parts.scheduler(node.scheduler)) for node in nodes]


def _checked(scheduler: Scheduler) -> Scheduler:
    """A user's scheduler that returns nothing, or NaN, would fail far away, or not at all."""
    if scheduler in SCHEDULERS.values():
        return scheduler
    check_takes(scheduler, ("task", "level", "release_ns"))

    def rank(task: TaskSpec, level: Level, release_ns: int) -> float:
        found = scheduler(task, level, release_ns)
        if found is None or found != found:
            raise InputError(f"{defined_at(scheduler)} returned {found}. Return the job's rank.")
        return found

    return rank
