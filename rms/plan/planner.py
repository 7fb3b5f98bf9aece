"""The planner that `exhaustive`, `blind`, `diagnosed`, `oracle` and `wrong` share.

It maximises weighted utility, less the expected loss from misses. At an alarm it first moves,
replicates and restarts tasks, while an action earns more over the horizon than its downtime costs.
Then, and in every other period too, it fits the QoS levels and probes the suspects.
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

    With `exhaustive` it tries every node and level, and otherwise a shortlist. It reads its
    settings and beliefs from the repository, and starts afresh when it is given another one. So a
    manager of your own can subclass or call it, and change only a part of its plans.
    """

    # A subclass need not call `__init__`.
    _exhaustive = False
    _workspace: Workspace | None = None
    # While `every_period` calls `plan`, this holds the changes of level that `plan` must return.
    _of_this_period: Plan | None = None

    def __init__(self, *, exhaustive: bool = False) -> None:
        self._exhaustive = exhaustive

    def plan(self, repository: Repository, alarm: Alarm, first: Collection[str] | None) -> Plan:
        """Answer an alarm with the actions that pay, weighing each by what is believed.

        With `manager.narrow` it tries the kinds of action in `first`, and all kinds only if there
        are none or they do not help. Otherwise it ignores `first`.
        """
        if self._of_this_period:
            return self._of_this_period
        workspace, weighed = self._workspace_for(repository), Weighed({}, set())
        if first is not None and repository.settings.narrow:
            actions = self._answer(workspace, alarm, first, weighed)
            if not alarm.urgent or _is_relieved(workspace.as_planned, alarm):
                return weighed.plan(actions, workspace.probed)
        actions = self._answer(workspace, alarm, None, weighed)
        return weighed.plan(
            actions, workspace.probed, first is not None and repository.settings.narrow
        )

    def admit(self, repository: Repository, task: int) -> Plan:
        """Place a waiting task where it adds most, unless it would cost more than it earns."""
        workspace, weighed = self._workspace_for(repository), Weighed({}, set())
        home = repository.tasks[task].nodes[0]
        search = Search(workspace, home, weighed.actions, self._exhaustive)
        search.admit(task)
        if not search.planned:
            return weighed.plan(())
        return weighed.plan(self._with_levels(workspace, search, _EVERYTHING), workspace.probed)

    def every_period(self, repository: Repository) -> Plan:
        """Fit the levels to the latest reading, on each node that has no alarm to be answered.

        The changes pass through `plan`, as its answer to a `slack` alarm. So a subclass that
        overrides `plan` has the last word on every action.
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
        if self._workspace is None or self._workspace.repository is not repository:
            self._workspace = Workspace(repository, self._exhaustive)
        return self._workspace

    def _answer(
        self, workspace: Workspace, alarm: Alarm, first: Collection[str] | None, weighed: Weighed
    ) -> tuple[Action, ...]:
        kinds = _EVERYTHING if first is None else first
        search = Search(
            workspace,
            alarm.node,
            weighed.actions,
            self._exhaustive,
            at_review=not alarm.urgent,
            narrowed=first is not None,
        )
        # Room for a higher level calls for nothing but that.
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
    """Tell whether a draft of the next period ends an urgent alarm."""
    if alarm.kind == "heartbeat":
        return not draft.residents(alarm.node)
    return max(draft.cpu(alarm.node), draft.memory(alarm.node)) <= 1
