"""QARMA's enactor, which sends actions to the cluster and keeps the allocation up to date.

The enactor is the last step of the manager's loop. The *allocation* is the manager's record of each
task's nodes and level. An *enactment* is the record of one action that has been started.
"""

import warnings
from collections.abc import Callable, Collection

from qosdx.rms.checks import check_possible, well_formed
from qosdx.rms.plans import Enactment
from qosdx.rms.repository import Repository
from qosdx.system.actions import Action
from qosdx.system.clock import Clock, Process
from qosdx.system.ports import Actuators
from qosdx.system.readings import DepartureNotice

# A listener is called with the kind of each event, and with the event's subject.
Notify = Callable[[str, object], None]

# A level that was set by hand is held for this many periods. It takes effect within the first, so
# the reading of the second shows the new level alone.
_HELD_PERIODS = 2


class Enactor:
    """The only part of the manager that acts on the cluster, and the allocation's only writer.

    The allocation takes an action as done from its start, and is corrected if it fails.
    """

    def __init__(
        self, clock: Clock, repository: Repository, actuators: Actuators, notify: Notify
    ) -> None:
        self._clock = clock
        self._repository = repository
        self._allocation = repository.allocation
        self._actuators = actuators
        self._notify = notify
        # Each task's last successful change of level left it at this level.
        self._confirmed_level = list(repository.level)
        # The keys of the following tables are tasks.
        self._latest_retuning: dict[int, Enactment] = {}  # This change of level is under way.
        # If the action under way fails, the task is left on these nodes.
        self._hosts_on_failure: dict[int, tuple[int, ...]] = {}
        self._arrived_ns: dict[int, int] = {}  # The task last asked for admission at this time.
        # The task has left, and was on these nodes.
        self._departed_from: dict[int, tuple[int, ...]] = {}
        for task, spec in enumerate(repository.tasks):
            if spec.arrive_ns == 0:
                self._place(task, spec.nodes)

    def start(
        self, action: Action, alarm: int | None = None, probed: Collection[int] = ()
    ) -> Enactment | None:
        """Check an action, enter it in the allocation, and send it to the cluster.

        Args:
            action: The action to start.
            alarm: The number of the alarm that the action answers, if any.
            probed: The tasks whose changes of level are to be recorded as probes, which are tests
                of whether a task's CPU follows its level.

        Returns:
            The action's record, or None if the action is skipped. An action on the replicas of a
            busy task is skipped, and so is a move to the node that the replica is on.

        Raises:
            InputError: If the action is malformed or impossible.
        """
        action = well_formed(action, self._repository)
        is_probe = action.traits.sets_level and action.task in probed
        enactment = Enactment(action, self._clock.now_ns, alarm, is_probe=is_probe)
        if not action.traits.acts_on_task:
            if action.traits.sleeps:
                self._allocation.asleep[action.source] = True
            steps = self._on_node(action)
        elif action.traits.sets_level:
            self._latest_retuning[action.task] = enactment
            self._place(action.task, self._allocation.hosts[action.task])
            steps = self._retune(enactment)
        elif action.task in self._allocation.busy:
            return None
        else:
            check_possible(action, self._repository)
            if action.traits.is_move and action.source == action.target:
                name = self._repository.tasks[action.task].name
                text = f"A plan moves {name!r} to the node that it is on. That action is skipped."
                warnings.warn(text, stacklevel=1)
                return None
            steps = self._rearrange(action, self._begin_rearranging(action))
        self._notify("action", enactment)
        self._clock.process(self._follow(enactment, steps))
        return enactment

    def hold_level(self, task: int) -> None:
        """Keep the planner from changing a task's level until a whole reading has shown it."""
        monitoring = self._repository.monitoring
        wait_ns = _HELD_PERIODS * monitoring.period_ns + monitoring.delay_ns
        self._allocation.held_until_ns[task] = self._clock.now_ns + wait_ns

    def note_arrival(self, task: int) -> None:
        """Record that the task waits for admission, and so has left any nodes that it had."""
        self.note_departure(DepartureNotice(task, self._clock.now_ns))
        self._arrived_ns[task] = self._clock.now_ns
        for node in self._departed_from.pop(task):
            del self._allocation.departed[node][task]
        self._allocation.waiting.append(task)

    def note_withdrawal(self, task: int) -> None:
        """Note that the task has left without being admitted."""
        self._allocation.waiting.remove(task)

    def note_departure(self, departure: DepartureNotice) -> None:
        """Note that the task has left its nodes, unless it has come back since then."""
        task, allocation = departure.task, self._allocation
        if task in self._departed_from or departure.time_ns < self._arrived_ns.get(task, 0):
            return
        self._departed_from[task] = allocation.hosts[task]
        for node in allocation.hosts[task]:
            allocation.departed[node][task] = allocation.declared_cpu.item(task)
        self._hosts_on_failure.pop(task, None)
        self._repository.note_restart(task)  # If it ever returns, it has a new process.
        allocation.place(task, self._expected_level(task), (), departure.time_ns)

    def admit_at_home(self, task: int) -> None:
        """Admit a waiting task where the scenario put it, as happens without a manager."""
        self._allocation.waiting.remove(task)
        self._actuators.place_at_home(task)
        self._place(task, self._repository.tasks[task].nodes)

    def _follow(self, enactment: Enactment, steps: Process) -> Process:
        """Run an action's steps to their end, and record the outcome.

        Yields:
            The clock's events for which the action waits.
        """
        done = yield from steps
        enactment.end_ns = self._clock.now_ns
        enactment.outcome = "done" if done else "failed"
        self._notify("action_end", enactment)

    def _on_node(self, action: Action) -> Process:
        """Carry out an action on a whole node, and correct the allocation if it fails.

        Yields:
            The clock's events for which the action waits.

        Returns:
            Whether the action worked.
        """
        done = yield from self._actuators.carry_out(action)
        if action.traits.sleeps:
            self._allocation.asleep[action.source] = done
        return done

    def _retune(self, enactment: Enactment) -> Process:
        """Carry out a change of a task's level.

        Changes of one task's level can overlap, and the allocation follows the latest one.

        Yields:
            The clock's events for which the action waits.

        Returns:
            Whether the action worked.
        """
        task, level = enactment.action.task, enactment.action.level
        done = yield from self._actuators.carry_out(enactment.action)
        if done:
            self._confirmed_level[task] = level
        if self._latest_retuning.get(task) is enactment:
            del self._latest_retuning[task]
        if task not in self._allocation.busy:
            self._place(task, self._allocation.hosts[task])
        return done

    def _begin_rearranging(self, action: Action) -> tuple[int, ...]:
        """Enter an action on a task's replicas in the allocation.

        Returns:
            The task's hosts before the action.
        """
        task, allocation, now_ns = action.task, self._allocation, self._clock.now_ns
        before = self._hosts_on_failure[task] = allocation.hosts[task]
        down_node = action.target if action.traits.has_target else action.source
        until_ns = now_ns + self._repository.time_ns_of(action)
        is_drop = action.traits.leaves_source and not action.traits.has_target
        if down_node < 0:
            down_node = before[0]
        allocation.begin(task, down_node, until_ns, int(is_drop))
        allocation.place(task, allocation.level[task], action.applied_to(before), now_ns)
        if action.traits.admits:
            allocation.waiting.remove(task)
        if action.traits.changes_hosts:
            allocation.moved_ns[task] = now_ns
        if action.traits.restarts:
            self._repository.note_restart(task)
        return before

    def _rearrange(self, action: Action, before: tuple[int, ...]) -> Process:
        """Carry out an action on a task's replicas.

        If the action fails, the allocation gets the task's former hosts back.

        Yields:
            The clock's events for which the action waits.

        Returns:
            Whether the action worked.
        """
        task, is_in_place = action.task, not action.traits.changes_hosts
        if is_in_place and action.source < 0:
            action = action._replace(source=before[0])
        done = yield from self._actuators.carry_out(action)
        if is_in_place and action.traits.restarts:
            # Readings that arrived late may have shown the old process since the restart began, so
            # its waste is forgotten once more.
            self._repository.note_restart(task)
            if done:
                self._allocation.restarted_ns[task] = self._clock.now_ns
        self._allocation.end(task)
        expected = self._allocation.hosts[task]
        on_failure = self._hosts_on_failure.pop(task, expected)
        self._place(task, expected if done else on_failure)
        return done

    def _expected_level(self, task: int) -> int:
        """Return the level that the task will have when the changes in flight have ended."""
        retuning = self._latest_retuning.get(task)
        return retuning.action.level if retuning else self._confirmed_level[task]

    def _place(self, task: int, hosts: tuple[int, ...]) -> None:
        self._allocation.place(task, self._expected_level(task), hosts, self._clock.now_ns)
