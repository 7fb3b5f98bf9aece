"""The checks by which the enactor refuses a malformed or impossible action.

They run before the action changes anything, so a mistake in a user's manager stops the run with a
clear message and does not corrupt the allocation.
"""

from numbers import Integral

from qosdx.core.errors import InputError, suggest
from qosdx.rms.repository import Repository
from qosdx.system.actions import ACTION_KINDS, Action


def well_formed(action: Action, repository: Repository) -> Action:
    """Return the action in its standard form, with -1 in each field that does not apply to it.

    An action that removes a replica without naming a `source` gets the node of the task's first
    replica. A change of level is renamed `raise_qos` or `lower_qos` to match its direction.

    Raises:
        InputError: If `action` is no `Action`, its kind is unknown, an index is missing or out of
            range, or it sets a level or a target that its kind does not take.
    """
    _check_fields(action, repository)
    traits = action.traits
    if traits.sets_level:
        _check_index(action, "level", len(repository.tasks[action.task].levels))
        now = repository.level[action.task]
        # The record must show the true direction, whatever the manager called the action.
        if action.level != now:
            action = action._replace(kind="raise_qos" if action.level > now else "lower_qos")
        return action._replace(source=-1, target=-1)
    if action.level != -1:
        raise InputError(f"{action}: {action.kind} sets no level. Add a lower_qos or raise_qos.")
    if not traits.has_target:
        if action.target not in (-1, action.source):
            raise InputError(f"{action}: {action.kind} has no target. Name the node as its source.")
        action = action._replace(target=-1)
    if traits.leaves_source and action.source == -1:
        return action._replace(source=next(iter(repository.hosts[action.task]), -1))
    if traits.has_target and not traits.leaves_source:
        return action._replace(source=-1)
    return action


def _check_fields(action: Action, repository: Repository) -> None:
    """Check that the action has a known kind, and the valid indexes that it needs.

    Raises:
        InputError: If it does not, or is no `Action` at all.
    """
    if not isinstance(action, Action):
        raise InputError(f"A plan holds {action!r}. It takes a tuple of qosdx.rms.Action.")
    if action.kind not in ACTION_KINDS:
        remedy = suggest(str(action.kind), ACTION_KINDS)
        raise InputError(f"{action}: there is no such kind of action. {remedy}")
    for field in action.traits.needs:
        if getattr(action, field) == -1:
            raise InputError(f"{action}: {action.kind} needs a {field}. Give its index, from 0.")
    _check_index(action, "task", len(repository.tasks))
    _check_index(action, "source", len(repository.nodes))
    _check_index(action, "target", len(repository.nodes))


def _check_index(action: Action, field: str, count: int) -> None:
    index = getattr(action, field)
    if not isinstance(index, Integral) or not -1 <= int(index) < count:
        raise InputError(f"{action}: its {field} must be an index from 0 to {count - 1}.")


def check_possible(action: Action, repository: Repository) -> None:
    """Check that an action on a task's replicas is possible where those replicas are now.

    Raises:
        InputError: If the action is impossible, such as a move of a pinned task, a drop of the only
            replica, or the admission of a task that is not waiting.
    """
    find_obstacle = _obstacle_to_admission if action.traits.admits else _obstacle
    if obstacle := find_obstacle(action, repository):
        name = repository.tasks[action.task].name
        raise InputError(f"{action.kind} is impossible for the task {name!r}: {obstacle}.")


def _obstacle_to_admission(action: Action, repository: Repository) -> str:
    """Return the reason why the task cannot be admitted, or "" if it can."""
    spec = repository.tasks[action.task]
    if spec.pinned and action.target != spec.nodes[0]:
        return f"it is pinned to {repository.nodes[spec.nodes[0]].name}"
    return "" if action.task in repository.allocation.waiting else "it is not waiting"


def _obstacle(action: Action, repository: Repository) -> str:
    """Return the reason why a move, new replica, drop or restart is impossible, or "" if none."""
    hosts, nodes = repository.hosts[action.task], repository.nodes
    if not hosts:
        return "it is on no node"
    if repository.tasks[action.task].pinned and action.traits.changes_hosts:
        return "it is pinned"
    if action.source >= 0 and action.source not in hosts:
        return f"it has no replica on {nodes[action.source].name}"
    if action.target in hosts and action.target != action.source:
        return f"it has a replica on {nodes[action.target].name} already"
    replicas = len(action.applied_to(hosts))
    own_limit = repository.tasks[action.task].max_replicas
    if replicas > (own_limit or repository.actions.max_replicas):
        setting = "its max_replicas" if own_limit else "actions.max_replicas"
        return f"it has as many replicas as {setting} allows"
    return "" if replicas else "that is its only replica"
