"""Refuses an action that cannot be carried out, before anything is changed."""

from numbers import Integral

from qosdx.core.errors import InputError, suggest
from qosdx.rms.actions import MOVES, Action
from qosdx.rms.repository import Repository

# What each kind of action must name.
NEEDS = {
    **dict.fromkeys(("lower_qos", "raise_qos"), ("task", "level")),
    **dict.fromkeys((*MOVES, "replicate", "admit"), ("task", "target")),
    **dict.fromkeys(("drop_replica", "restart"), ("task",)),
    "sleep": ("source",),
}


def well_formed(action: Action, repository: Repository) -> Action:
    """The action with its kind and indexes checked. A missing `source` is the first replica's node.

    Raises InputError if the kind is unknown, or an index is missing or out of range.
    """
    if not isinstance(action, Action):
        raise InputError(f"A plan holds {action!r}. It takes a tuple of qosdx.rms.Action.")
    if action.kind not in NEEDS:
        remedy = suggest(str(action.kind), NEEDS)
        raise InputError(f"{action}: there is no such kind of action. {remedy}")
    needs = NEEDS[action.kind]
    for field in needs:
        if getattr(action, field) == -1:
            raise InputError(f"{action}: {action.kind} needs a {field}. Give its index, from 0.")
    _check_index(action, "task", len(repository.tasks))
    _check_index(action, "source", len(repository.nodes))
    _check_index(action, "target", len(repository.nodes))
    if "level" in needs:
        _check_index(action, "level", len(repository.tasks[action.task].levels))
        now = repository.level[action.task]
        if action.level != now:  # the record says which way it goes, whatever it was called
            action = action._replace(kind="raise_qos" if action.level > now else "lower_qos")
        return action._replace(source=-1, target=-1)
    if action.level != -1:
        raise InputError(f"{action}: {action.kind} sets no level. Add a lower_qos or raise_qos.")
    if "target" not in needs and action.target not in (-1, action.source):
        raise InputError(f"{action}: {action.kind} has no target. Name the node as its source.")
    if "target" not in needs:
        action = action._replace(target=-1)
    if action.kind in ("replicate", "admit"):
        return action._replace(source=-1)
    if action.kind in (*MOVES, "drop_replica") and action.source == -1:
        return action._replace(source=next(iter(repository.hosts[action.task]), -1))
    return action


def _check_index(action: Action, field: str, count: int) -> None:
    index = getattr(action, field)
    if not isinstance(index, Integral) or not -1 <= int(index) < count:
        raise InputError(f"{action}: its {field} must be an index from 0 to {count - 1}.")


def check_possible(action: Action, repository: Repository) -> None:
    """Raises InputError if a task cannot be admitted, moved, copied or restarted like this."""
    hosts = repository.hosts[action.task]
    nodes, spec = repository.nodes, repository.tasks[action.task]
    if action.kind == "admit":
        obstacle = "" if action.task in repository.allocation.waiting else "it is not waiting"
        if spec.pinned and action.target != spec.nodes[0]:
            obstacle = f"it is pinned to {nodes[spec.nodes[0]].name}"
    elif not hosts:
        obstacle = "it is on no node"
    elif spec.pinned and action.kind != "restart":
        obstacle = "it is pinned"
    elif action.source >= 0 and action.source not in hosts:
        obstacle = f"it has no replica on {nodes[action.source].name}"
    elif action.target in hosts and action.target != action.source:
        obstacle = f"it has a replica on {nodes[action.target].name} already"
    elif action.kind == "replicate" and len(hosts) >= repository.actions.max_replicas:
        obstacle = "it has as many replicas as actions.max_replicas allows"
    elif action.kind == "drop_replica" and len(hosts) == 1:
        obstacle = "that is its only replica"
    else:
        obstacle = ""
    if obstacle:
        raise InputError(f"{action.kind} is impossible for the task {spec.name!r}: {obstacle}.")
