"""The `first-fit` manager, which migrates a task to the first node that fits, or else lowers QoS.

It is a baseline for the planner. It has the planner's monitors, it tries its changes on the same
kind of *draft* (a copy of the allocation), and it too restores levels. A node *fits* while its load
is within `manager.overload`, less `manager.headroom` and any margin that is to stay free.
"""

from collections.abc import Collection

import numpy as np

from qosdx.rms.model.draft import Draft
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plan.caution import Caution
from qosdx.rms.plans import Plan
from qosdx.rms.repository import Repository
from qosdx.system.actions import Action

_ON_TIME = 0.95  # A chain counts as fitting if this share of its instances is on time.
_HOPEFUL = 0.5  # A chain's stages are lowered only if that could put this share on time.
_ROUNDING = 1e-9  # Two shares that differ by less than this are taken as equal.


class FirstFit:
    """The `Manager` named `first-fit`, a simple baseline.

    It moves tasks off an overloaded node to the first nodes that have room, lowers levels if that
    is not enough, and raises them again when there is room. It fills a node up to
    `manager.overload` less `manager.headroom` and any margin. It does not count the cost of an
    action, and takes no notice of a diagnosis.

    Examples:
        >>> import qosdx
        >>> from qosdx.rms import FirstFit
        >>> scenario = qosdx.load_scenario("first-look", {"duration": "17s"})
        >>> result = qosdx.run(scenario, manager=FirstFit())
        >>> result.actions[["action", "task"]].to_numpy().tolist()
        [['migrate', 'control'], ['lower_qos', 'video']]
    """

    _draft: Draft | None = None  # With this default, a subclass need not call `__init__`.
    _caution: Caution

    def plan(self, repository: Repository, alarm: Alarm, first: Collection[str] | None) -> Plan:
        """Move the largest tasks away until the node fits, and lower what remains if need be.

        For a late chain, it makes the first move that lets the chain be on time, if lower levels
        alone would not. At an alarm that is not urgent, it raises the levels that have room.

        Args:
            repository: What is known of the cluster.
            alarm: The alarm to answer.
            first: The kinds of action that suit the diagnosed cause, which this manager ignores.

        Returns:
            The moves, followed by the changes of level.
        """
        packing, node = self._packing(repository), alarm.node
        if alarm.chain is not None:
            packing.mend_chain(alarm.chain)
        elif alarm.urgent:
            packing.unload(node)
        if not repository.lost[node]:
            step = packing.lower_one if alarm.urgent else packing.raise_one
            while step(node):
                pass
        return packing.as_plan()

    def admit(self, repository: Repository, task: int) -> Plan:
        """Put a waiting task on the first node that fits.

        Args:
            repository: What is known of the cluster.
            task: The index of the waiting task.

        Returns:
            An `admit` action. If no node has room, the task goes to the first one that would fit at
            the lowest levels, and the plan also lowers levels there. If there is no such node
            either, the plan has no actions.
        """
        packing = self._packing(repository)
        packing.place(Action("admit", task))
        return packing.as_plan()

    def every_period(self, repository: Repository) -> Plan:
        """Learn from the misses of the last period.

        A node that misses deadlines although its load is below the threshold gets a margin, which
        later plans keep free.

        Args:
            repository: What is known of the cluster.

        Returns:
            A plan without actions.
        """
        self._draft_for(repository).learn()
        self._caution.update(repository.missing_deadlines())
        return Plan()

    def _draft_for(self, repository: Repository) -> Draft:
        """Return the draft for this repository, starting afresh if the repository is new."""
        if self._draft is None or self._draft.repository is not repository:
            self._draft = Draft(repository, looks_ahead=False, counts_downtime=False)
            self._caution = Caution(repository, repository.settings)
        return self._draft

    def _packing(self, repository: Repository) -> "_Packing":
        """Return an empty plan in the making, on a draft that is up to date."""
        draft = self._draft_for(repository)
        draft.survey()
        return _Packing(draft, np.maximum(self._caution.margin, repository.assessment.cpu_margin))


class _Packing:
    """One plan in the making. `cpu_margin` is the share of each node's CPU to keep free."""

    def __init__(self, draft: Draft, cpu_margin: np.ndarray) -> None:
        self._draft = draft
        self._repository = repository = draft.repository
        self._full = repository.settings.overload - repository.settings.headroom
        self._cpu_margin = cpu_margin
        self._moves: dict[int, Action] = {}
        self._tried: set[Action] = set()

    def as_plan(self) -> Plan:
        """Return the moves, and each task's net change of level."""
        levels = self._draft.fit(np.zeros(len(self._repository.nodes), bool))
        return Plan((*self._moves.values(), *levels), len(self._tried))

    def unload(self, node: int) -> None:
        """Move all tasks off a lost node, or the largest ones off an overfull one."""
        lost, draft = self._repository.lost[node], self._draft
        for task in sorted(draft.residents(node), key=lambda task: -draft.cpu_of(task, node)):
            if self._can_move(task) and (lost or not self._fits(node)):
                self.place(Action("evacuate" if lost else "migrate", task, node))

    def place(self, action: Action) -> None:
        """Give a move or an admission the first target node that fits, if there is one.

        An evacuated or waiting task is not running, so if no node fits, it may also take a node by
        lowering the levels there.
        """
        moves = self._to_every_node(action)
        if any(self._move_if(move, at_lowest_levels=False) for move in moves):
            return
        if action.kind == "migrate":
            return
        for move in moves:
            if self._move_if(move, at_lowest_levels=True):
                while self.lower_one(move.target):
                    pass
                return

    def mend_chain(self, chain: int) -> None:
        """Put a chain on time by lowering its stages, after one move if that would not do."""
        draft, stages = self._draft, self._repository.chains[chain].stages
        moves = [
            move
            for task in filter(self._can_move, stages)
            for source in draft.hosts(task)
            for move in self._to_every_node(Action("migrate", task, source))
        ]
        if self._most_on_time(chain) < _ON_TIME:
            for move in moves:
                if self._move_if(move, at_lowest_levels=False, chain=chain):
                    break
        most = self._most_on_time(chain)
        if most > _HOPEFUL:
            while draft.rows.chains[chain].on_time < min(_ON_TIME, most - _ROUNDING):
                lowerable = [task for task in stages if draft.level(task)]
                task = max(lowerable, key=lambda task: draft.cpu_of(task, draft.hosts(task)[0]))
                self._set_level(task, draft.level(task) - 1)

    def lower_one(self, node: int) -> bool:
        """Lower the node's largest task by one level, if that is needed.

        That is needed if the node is short of CPU, or if a task outgrows one core. A task that
        would miss its deadlines at every level is not lowered, and its load is not counted.

        Returns:
            Whether a task was lowered.
        """
        draft, repository = self._draft, self._repository
        given_up = [
            task
            for task in draft.residents(node)
            if repository.is_hopeless(task, node, len(draft.hosts(task)))
        ]
        tasks = [
            task for task in draft.residents(node) if draft.level(task) and task not in given_up
        ]
        if self._free_cpu(node) + sum(draft.cpu_of(task, node) for task in given_up) >= 0:
            tasks = [task for task in tasks if not self._fits_a_core(task, node)]
        if tasks:
            task = max(tasks, key=lambda task: draft.cpu_of(task, node))
            self._set_level(task, draft.level(task) - 1)
        return bool(tasks)

    def raise_one(self, node: int) -> bool:
        """Raise the node's first task that can rise by one level.

        The higher level must fit on all of the task's nodes, and leave its chains on time.

        Returns:
            Whether a task was raised.
        """
        draft, repository = self._draft, self._repository
        for task in draft.residents(node):
            spec, level = repository.tasks[task], draft.level(task)
            if level + 1 == len(spec.levels):
                continue
            self._set_level(task, level + 1)
            margin = repository.settings.raise_margin
            has_time = all(draft.rows.chains[at].on_time >= _ON_TIME for at in spec.chains)
            hosts = draft.hosts(task)
            if has_time and all(
                self._fits(n, margin) and self._fits_a_core(task, n) for n in hosts
            ):
                return True
            draft.pin(task, level)
        return False

    def _move_if(self, move: Action, at_lowest_levels: bool, chain: int | None = None) -> bool:
        """Make a move if its target then fits.

        With `at_lowest_levels`, the target need only fit with all of its tasks at their lowest
        levels. With a `chain`, the move must also let that chain be on time.

        Returns:
            Whether the move was made.
        """
        draft, task, target = self._draft, move.task, move.target
        self._tried.add(move)
        hosts = draft.hosts(task)
        draft.apply(move, fits=False)
        levels = {each: draft.level(each) for each in draft.residents(target)}
        if at_lowest_levels:
            for each in levels:
                draft.pin(each, 0)
        fits = self._fits(target) and (at_lowest_levels or self._fits_a_core(task, target))
        for each, level in levels.items():
            draft.pin(each, level)
        if fits and (chain is None or self._most_on_time(chain) >= _ON_TIME):
            self._moves[task] = move
            return True
        draft.put_back(task, hosts)
        return False

    def _most_on_time(self, chain: int) -> float:
        """Return the chain's share of instances on time, were all stages at their lowest levels."""
        draft = self._draft
        levels = {task: draft.level(task) for task in self._repository.chains[chain].stages}
        for task in levels:
            draft.pin(task, 0)
        on_time = draft.rows.chains[chain].on_time
        for task, level in levels.items():
            draft.pin(task, level)
        return on_time

    def _set_level(self, task: int, level: int) -> None:
        """Put a task at a level in the draft, and count that as a candidate."""
        self._tried.add(Action("lower_qos", task, level=level))
        self._draft.pin(task, level)

    def _free_cpu(self, node: int) -> float:
        return self._full - self._cpu_margin.item(node) - self._draft.cpu(node)

    def _fits(self, node: int, spare_cpu: float = 0.0) -> bool:
        """Return whether the node's CPU and memory are within the threshold, with CPU to spare."""
        memory = self._draft.memory(node) + self._repository.assessment.memory_margin.item(node)
        return self._free_cpu(node) >= spare_cpu and memory <= self._full

    def _fits_a_core(self, task: int, node: int) -> bool:
        """Return whether the task's replica fits on one core. A single-core node always passes."""
        host = self._draft.rows.nodes[node]
        used = self._draft.cpu_of(task, node) * host.cores + 1 - host.left
        return host.cores == 1 or used <= self._full

    def _can_move(self, task: int) -> bool:
        is_free = task not in self._repository.busy and task not in self._moves
        return is_free and not self._repository.tasks[task].pinned

    def _to_every_node(self, action: Action) -> list[Action]:
        """Return the action for each live node that the task may go to."""
        repository, spec = self._repository, self._repository.tasks[action.task]
        return [
            action._replace(target=node)
            for node in (spec.nodes[:1] if spec.pinned else range(len(repository.nodes)))
            if not repository.lost[node] and node not in self._draft.hosts(action.task)
        ]
