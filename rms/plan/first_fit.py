"""The `first-fit` manager: migrate to the first node that fits, else lower QoS.

It has the planner's monitors and load model, and like the planner it restores levels.
"""

from collections.abc import Collection

from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plan.load_model import LOWEST, LoadModel
from qosdx.rms.plans import Plan
from qosdx.rms.repository import Repository
from qosdx.system.actions import Action

_ON_TIME = 0.95  # the share of a chain's instances with which it counts as fitting


class FirstFit:
    """The `Manager` named `first-fit`. It counts no cost, and takes no notice of a diagnosis."""

    def plan(self, repository: Repository, alarm: Alarm, first: Collection[str] | None) -> Plan:
        """Move the largest tasks away until the node fits, and lower what remains if need be."""
        model, node = LoadModel(repository), alarm.node
        tried: set[Action] = set()
        lost = repository.lost[node]
        if alarm.chain is not None:
            _mend_chain(model, alarm.chain, tried)
        elif alarm.urgent:
            for task in sorted(model.residents(node), key=lambda task: -_cpu(model, task, node)):
                if model.can_move(task) and (lost or min(model.free(node)) < 0):
                    _place(model, Action("evacuate" if lost else "migrate", task, node), tried)
        if not lost:
            step = _lower if alarm.urgent else _raise
            while step(model, node, tried):
                pass
        # Several steps of one task's level make one action.
        last = {(action.kind, action.task): action for action in model.actions}
        return Plan(tuple(last.values()), len(tried))

    def admit(self, repository: Repository, task: int) -> Plan:
        """Put the task on the first node that fits."""
        model = LoadModel(repository)
        tried: set[Action] = set()
        _place(model, Action("admit", task), tried)
        return Plan(tuple(model.actions), len(tried))


def _cpu(model: LoadModel, task: int, node: int) -> float:
    """The share of the node that the task takes at its present level."""
    return model.claim(task, node).cpu[model.level(task)]


def _to_every_node(model: LoadModel, action: Action) -> list[Action]:
    """The action for each live node that the task may go to."""
    repository, spec = model.repository, model.repository.tasks[action.task]
    return [
        action._replace(target=node)
        for node in (spec.nodes[:1] if spec.pinned else range(len(repository.nodes)))
        if not repository.lost[node] and node not in model.hosts(action.task)
    ]


def _fits(model: LoadModel, move: Action) -> bool:
    """Whether the target has room for the task at its present level."""
    claim, free = model.claim(move.task, move.target, move), model.free(move.target)
    level = model.level(move.task)
    return claim.cpu[level] <= free.cpu and claim.memory[level] <= free.memory


def _mend_chain(model: LoadModel, chain: int, tried: set[Action]) -> None:
    """Unless lower levels put the chain on time, make the first move that does. Then lower it."""
    chains, stages = model.chains, model.repository.chains[chain].stages
    assert chains is not None
    moves = (
        move
        for task in filter(model.can_move, stages)
        for source in model.hosts(task)
        for move in _to_every_node(model, Action("migrate", task, source))
    )
    if chains.outlook(chain).on_time < _ON_TIME:
        for move in moves:
            tried.add(move)
            if _fits(model, move) and chains.after(move)[chain].on_time >= _ON_TIME:
                model.apply(move)
                break
    for task, ceiling in chains.outlook(chain).ceilings.items():
        if model.level(task) > ceiling:
            model.apply(Action("lower_qos", task, level=ceiling))


def _place(model: LoadModel, action: Action, tried: set[Action]) -> None:
    """Move to the first node that fits. A task that is down takes one that fits at lower levels."""
    task, moves = action.task, _to_every_node(model, action)
    for move in moves:
        tried.add(move)
        if _fits(model, move) and model.level(task) <= model.highest_level(task, move.target, move):
            model.apply(move)
            return
    if action.kind == "migrate":
        return
    for move in moves:
        if model.spare_cpu(move.target, move, LOWEST) >= 0:
            model.apply(move)
            while _lower(model, move.target, tried):
                pass
            return


def _lower(model: LoadModel, node: int, tried: set[Action]) -> bool:
    """One step down for the largest task, if the node is short of CPU or a task outgrows a core."""
    given_up = model.beyond_saving(node)
    tasks = [t for t in model.residents(node) if model.level(t) > 0 and t not in given_up]
    if model.free(node, without=given_up).cpu >= 0:
        tasks = [task for task in tasks if model.level(task) > model.highest_level(task, node)]
    if not tasks:
        return False
    task = max(tasks, key=lambda task: _cpu(model, task, node))
    model.apply(Action("lower_qos", task, level=model.level(task) - 1))
    tried.add(model.actions[-1])
    return True


def _raise(model: LoadModel, node: int, tried: set[Action]) -> bool:
    """One step up for the first task that has room for it."""
    for task in model.residents(node):
        level = model.level(task)
        if level + 1 < len(model.repository.tasks[task].levels):
            action = Action("raise_qos", task, level=level + 1)
            tried.add(action)
            if model.has_room(task, level + 1):
                model.apply(action)
                return True
    return False
