"""The planner that `exhaustive`, `blind`, `diagnosed`, `oracle` and `wrong` share.

It maximises weighted utility, less the expected loss from missed deadlines. It tries each action on
a *draft*, which is a copy of the allocation. At an alarm it first moves, replicates and restarts
tasks, for as long as an action earns more over `manager.horizon` than its downtime costs.

Then, and in every other period too, it *fits* the QoS levels: it chooses those that earn most. It
may also *probe* a suspect task, by lowering its level to see whether its CPU follows.
"""

from collections.abc import Collection

from qosdx.rms.model.draft import Draft
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plan.search import Search
from qosdx.rms.plan.workspace import Workspace
from qosdx.rms.plans import Plan, Weighed
from qosdx.rms.repository import Repository
from qosdx.system.actions import COUNTERMEASURE_KINDS, Action

_EVERYTHING = frozenset(COUNTERMEASURE_KINDS)


class Planner:
    """The `Manager` behind `blind`, `diagnosed`, `oracle`, `wrong` and `exhaustive`.

    The planner maximises weighted utility, less the loss that it expects from missed deadlines. It
    fits the QoS levels in every period, and moves, replicates or restarts tasks at alarms.

    It reads its settings and beliefs from the repository, and starts afresh when it is given
    another repository. So a manager of your own can subclass or call it, and change only a part of
    its plans. A manager that calls it should pass `every_period` on too, or levels change only at
    alarms.

    Args:
        exhaustive: Whether to try every node and every level. By default the planner tries only the
            `manager.shortlist` emptiest nodes, and one level up or down at a time.

    Examples:
        This subclass keeps only the planner's changes of level:

        >>> import qosdx
        >>> from qosdx.rms import Planner
        >>> class LevelsOnly(Planner):
        ...     def plan(self, repository, alarm, first):
        ...         plan = super().plan(repository, alarm, first)
        ...         kept = [each for each in plan.actions if each.kind.endswith("_qos")]
        ...         return plan._replace(actions=tuple(kept))
        >>> scenario = qosdx.load_scenario("first-look", {"duration": "17s"})
        >>> result = qosdx.run(scenario, manager=LevelsOnly())
        >>> result.actions[["action", "task"]].to_numpy().tolist()
        [['lower_qos', 'video']]
    """

    # These defaults are set on the class, so that a subclass need not call `__init__`.
    _exhaustive = False
    _workspace: Workspace | None = None
    # While `every_period` calls `plan`, this holds the changes of level that `plan` must return.
    _of_this_period: Plan | None = None

    def __init__(self, *, exhaustive: bool = False) -> None:
        self._exhaustive = exhaustive

    def plan(self, repository: Repository, alarm: Alarm, first: Collection[str] | None) -> Plan:
        """Answer an alarm with the actions that pay, weighing each by what is believed.

        Args:
            repository: What is known and believed of the cluster.
            alarm: The alarm to answer.
            first: The kinds of action that suit the diagnosed cause, or None. They are ignored
                unless `manager.narrow` is set. Then the planner tries only these kinds, and widens
                its search to all kinds if they do not end an urgent alarm.

        Returns:
            The moves, replicas and restarts that earn back their downtime, followed by the changes
            of level that suit them. The plan has no actions if nothing pays.
        """
        if self._of_this_period:
            return self._of_this_period
        workspace, weighed = self._workspace_for(repository), Weighed({}, set())
        if first is not None and repository.settings.narrow:
            actions = self._answer(workspace, alarm, first, weighed)
            if not alarm.urgent or _is_relieved(workspace.as_planned, alarm):
                return weighed.plan(actions, workspace.probed)
        actions = self._answer(workspace, alarm, None, weighed)
        widened = first is not None and repository.settings.narrow
        return weighed.plan(actions, workspace.probed, widened)

    def admit(self, repository: Repository, task: int) -> Plan:
        """Place a waiting task where it adds most utility, preferring its declared node.

        Args:
            repository: What is known and believed of the cluster.
            task: The index of the waiting task.

        Returns:
            An `admit` action, followed by the changes of level that make room. The plan has no
            actions if the task would cost more than it earns, unless its declared node can carry it
            at the lowest levels.
        """
        workspace, weighed = self._workspace_for(repository), Weighed({}, set())
        home = repository.tasks[task].nodes[0]
        search = Search(workspace, home, weighed.actions, self._exhaustive)
        search.admit(task)
        if not search.planned:
            return weighed.plan(())
        return weighed.plan(self._with_levels(workspace, search, _EVERYTHING), workspace.probed)

    def every_period(self, repository: Repository) -> Plan:
        """Fit the levels to the latest reading, on each node that has no unanswered alarm.

        The changes pass through `plan`, as its answer to a `slack` alarm. So a subclass that
        overrides `plan` has the last word on every action.

        Args:
            repository: What is known and believed of the cluster.

        Returns:
            The changes of level, including those that probe a suspect task; or `Plan()` if the
            levels are right.
        """
        workspace = self._workspace_for(repository)
        actions = workspace.fit_levels(workspace.now(), repository.unanswered == 0)
        if not actions:
            return Plan()
        self._of_this_period = Weighed({}, set()).plan(tuple(actions), workspace.probed)
        task = actions[0].task
        # A chain's stage can change its level while on no node. The alarm then names its home.
        nodes = repository.hosts[task] or repository.tasks[task].nodes
        alarm = Alarm(repository.now_ns, nodes[0], "slack")
        try:
            return self.plan(repository, alarm, None)
        finally:
            self._of_this_period = None

    def _workspace_for(self, repository: Repository) -> Workspace:
        """Return the planner's state for this repository, which is new if the repository is."""
        if self._workspace is None or self._workspace.repository is not repository:
            self._workspace = Workspace(repository, self._exhaustive)
        return self._workspace

    def _answer(
        self, workspace: Workspace, alarm: Alarm, first: Collection[str] | None, weighed: Weighed
    ) -> tuple[Action, ...]:
        """Return the actions for an alarm, of the kinds in `first` or else of any kind.

        The candidates that are considered are added to `weighed`.
        """
        kinds = _EVERYTHING if first is None else first
        search = Search(
            workspace,
            alarm.node,
            weighed.actions,
            self._exhaustive,
            at_review=not alarm.urgent,
            narrowed=first is not None,
        )
        # A `slack` alarm only means that a level can rise, so it needs no search for moves.
        if alarm.kind != "slack" and not workspace.repository.settings.levels_only:
            search.answer(alarm, kinds)
        weighed.levels.update(self._levels_tried(workspace.repository, search.involved))
        return self._with_levels(workspace, search, kinds)

    def _with_levels(
        self, workspace: Workspace, search: Search, kinds: Collection[str]
    ) -> tuple[Action, ...]:
        """Return the actions of a search, and the changes of level on its nodes that suit them."""
        draft = workspace.now()
        for action, load in zip(search.planned, search.loads, strict=True):
            if action.traits.acts_on_task:
                draft.apply(action, load, fits=False)
        if "lower_qos" not in kinds:
            for task in draft.residents(next(iter(search.involved))):
                draft.rows.tasks[task].lowest = draft.level(task)
        return *search.planned, *workspace.fit_levels(draft, workspace.only(search.involved))

    def _levels_tried(
        self, repository: Repository, nodes: Collection[int]
    ) -> list[tuple[int, int]]:
        """Return each task on these nodes with each level that the first step of a fit tries."""
        return [
            (task, level)
            for node in nodes
            for task in repository.residents[node]
            for level in range(len(repository.tasks[task].levels))
            if abs(level - repository.level[task]) == 1
            or (self._exhaustive and level != repository.level[task])
        ]


def _is_relieved(draft: Draft, alarm: Alarm) -> bool:
    """Return whether the plan in this draft of the next period ends an urgent alarm."""
    if alarm.kind == "heartbeat":
        return not draft.residents(alarm.node)
    return max(draft.cpu(alarm.node), draft.memory(alarm.node)) <= 1
